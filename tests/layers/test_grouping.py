import numpy as np
import pytest
import torch

from mmvitpose.layers import Grouping
from mmvitpose.layers.grouping import k_means


def members(grouping, count):
    return grouping(torch.arange(count).view(1, -1, 1))[0, ..., 0].tolist()


def test_stripes_and_jigsaw_by_hand():
    assert members(Grouping("stripes", 2), 5) == [[0, 1], [2, 3]]
    assert members(Grouping("jigsaw", 2), 8) == [[4, 0, 5, 1], [6, 2, 7, 3]]
    # Rotated: 1 2 3 4 5 6 0, and then 6 again.
    assert members(Grouping("jigsaw", 2, shift=2), 7) == [[1, 5, 2], [6, 3, 0]]


def naive_k_means(points, clusters, rounds):
    points = points / np.linalg.norm(points, axis=1, keepdims=True)
    centres = [run.mean(0) for run in np.split(points, clusters)]
    for _ in range(rounds):
        labels = np.array([np.argmin(np.linalg.norm(centres - point, axis=1)) for point in points])
        centres = [
            points[labels == name].mean(0) if (labels == name).any() else centre
            for name, centre in enumerate(centres)
        ]
    return labels


@pytest.mark.parametrize("seed", range(6))
def test_groups_are_dealt_from_each_images_clusters(seed):
    rng = np.random.default_rng(seed)
    clusters, groups, rounds = (int(rng.integers(1, limit)) for limit in (5, 6, 5))
    patches = torch.from_numpy(rng.normal(size=(3, 24, 3))).requires_grad_()
    dealt = Grouping("cluster", groups, clusters, rounds)(patches)
    for image, own in zip(patches, dealt, strict=True):
        order = np.argsort(naive_k_means(image.detach().numpy(), clusters, rounds), kind="stable")
        expected = [image[order[group::groups][: 24 // groups]] for group in range(groups)]
        assert torch.equal(own, torch.stack(expected))
    assert torch.autograd.grad(dealt.sum(), patches)[0].sum() == dealt.numel()


def test_ties_go_to_the_lower_cluster_and_empty_ones_do_no_harm():
    assert k_means(torch.ones(1, 8, 4), clusters=4, rounds=10).tolist() == [[0] * 8]
    assert k_means(torch.eye(2)[None], clusters=4, rounds=3).tolist() == [[0, 2]]
