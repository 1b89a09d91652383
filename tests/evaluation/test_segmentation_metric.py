import numpy as np
import pytest
import torch

from mmvitpose.evaluation import SegmentationMetric


@pytest.mark.parametrize("seed", range(10))
def test_it_equals_counting_over_all_pixels(seed):
    rng = np.random.default_rng(seed)
    count = [3, 7, 255][seed % 3]
    sizes = rng.integers(1, 30, (4, 2))
    # The last class is never labelled or predicted, and the first only predicted.
    labels = [rng.choice([*range(1, count - 1), 255], size).astype(np.uint8) for size in sizes]
    found = [rng.integers(0, count - 1, size, np.uint8) for size in sizes]
    metric, names = SegmentationMetric(), list(map(str, range(count)))
    for pair in zip(labels, found, strict=True):
        truth, guess = map(torch.from_numpy, pair)
        metric.process(None, [dict(labels=truth, prediction=guess, classes=names)])

    truth, guess = (np.concatenate([own.ravel() for own in part]) for part in (labels, found))
    truth, guess = truth[truth != 255], guess[truth != 255]
    iou = [
        ((truth == k) & (guess == k)).sum() / ((truth == k) | (guess == k)).sum()
        for k in {*truth, *guess}
    ]
    accuracy = [(guess[truth == k] == k).mean() for k in set(truth)]
    expected = dict(mIoU=np.mean(iou), aAcc=(truth == guess).mean(), mAcc=np.mean(accuracy))
    assert metric.compute_metrics(metric.results) == pytest.approx(expected)
    assert metric.per_class[names[-1]] == dict(IoU=None, accuracy=None, share=0)
