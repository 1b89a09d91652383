import numpy as np
import pytest
import torch

from mmvitpose.evaluation import ReIDMetric, ranking, reid
from mmvitpose.evaluation.reranking import reranked_distances


def naive(crops, distances, skip_same_camera):
    precisions, firsts = [], []
    for query, row in zip(crops, distances, strict=True):
        hits = []
        for _, index in sorted((distance, index) for index, distance in enumerate(row)):
            crop = crops[index]
            same = crop["person"] == query["person"]
            alike = skip_same_camera and crop["camera"] and crop["camera"] == query["camera"]
            if crop["is_gallery"] and crop is not query and not (same and alike):
                hits.append(same)
        if query["is_query"] and any(hits):
            places = np.flatnonzero(hits)
            precisions.append(np.mean([(n + 1) / (place + 1) for n, place in enumerate(places)]))
            firsts.append(places[0])
    shares = {f"rank{count}": np.mean(np.less(firsts, count)) for count in (1, 5, 10)}
    return {"mAP": np.mean(precisions), **shares}


def random_crops(rng, vectors):
    cameras, both = rng.integers(0, 4), rng.random() < 0.3
    crops = []
    for index, vector in enumerate(vectors):
        is_query = both or rng.random() < 0.3
        # People 8 and 9 are in no gallery, and None is a distractor.
        person = rng.integers(10) if is_query else rng.choice([*range(8), None])
        crop = dict(img_path=f"{index}.jpg", person=person, embedding=vector)
        crop.update(camera=f"c{rng.integers(cameras + 1)}" if cameras else None)
        crops.append(dict(crop, is_query=is_query, is_gallery=both or not is_query))
    return crops


@pytest.mark.parametrize("seed", range(20))
def test_it_equals_a_naive_version_with_ties_distractors_and_unmatched_queries(seed, monkeypatch):
    monkeypatch.setattr(ranking, "CHUNK", 300)
    monkeypatch.setattr(reid, "_BLOCK", 16)
    rng = np.random.default_rng(seed)
    # Few values, all exact in float32, so that many distances tie.
    vectors = rng.choice([-0.25, 0.25], (rng.integers(40, 90), 16)).astype(np.float32)
    crops, skip = random_crops(rng, vectors), seed % 3 > 0
    expected = naive(crops, np.linalg.norm(vectors[:, None] - vectors, axis=2), skip)
    assert ReIDMetric(skip).compute_metrics(crops) == pytest.approx(expected)


def naive_reranking(points, k1, k2, weight):
    distances = np.square(points[:, None] - points).sum(2)
    distances /= distances.max(1, keepdims=True)
    order, codes = distances.argsort(1), np.zeros_like(distances)

    def mutual(point, k):
        return {other for other in order[point, : k + 1] if point in order[other, : k + 1]}

    for point in range(len(points)):
        own = mutual(point, k1)
        closer = [mutual(other, round(k1 / 2)) for other in own]
        joined = list(own.union(*(c for c in closer if len(c & own) > 2 / 3 * len(c))))
        codes[point, joined] = np.exp(-distances[point, joined])
    codes = (codes / codes.sum(1, keepdims=True))[order[:, :k2]].mean(1)
    pairs = np.broadcast_arrays(codes[:, None], codes)
    jaccard = 1 - np.minimum(*pairs).sum(2) / np.maximum(*pairs).sum(2)
    return (1 - weight) * jaccard + weight * distances


@pytest.mark.parametrize(("count", "k1", "k2"), [(70, 12, 4), (60, 7, 1), (30, 50, 40)])
def test_reranking_equals_its_definition(count, k1, k2, monkeypatch):
    monkeypatch.setattr(ranking, "CHUNK", 500)
    points = torch.nn.functional.normalize(torch.randn(count, 5))
    queries, gallery = torch.arange(count).split([20, count - 20])
    expected = naive_reranking(points.double().numpy(), k1, k2, 0.3)
    found = reranked_distances(points, queries, gallery, k1, k2)(slice(None))
    np.testing.assert_allclose(found, expected[:20, 20:], atol=1e-5)

    crops = random_crops(np.random.default_rng(0), points.numpy())
    scores = naive(crops, expected, True)
    assert ReIDMetric(rerank=dict(k1=k1, k2=k2)).compute_metrics(crops) == pytest.approx(scores)
