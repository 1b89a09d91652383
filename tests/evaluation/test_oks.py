import numpy as np
import pytest
from mmpose.evaluation import oks_nms as stock_nms

from mmvitpose.evaluation.oks import oks_nms, pose_scores


@pytest.mark.parametrize("count", [1, 2, 7, 60])
def test_nms_equals_mmposes_with_ties_and_near_duplicates(count):
    rng, suppressed = np.random.default_rng(count), 0
    for _ in range(30):
        sigmas = rng.uniform(0.025, 0.1, 9).astype(np.float32)
        people = rng.uniform(0, 200, (3, 9, 2))[rng.integers(3, size=count)]
        keypoints = (people + rng.normal(0, 3, people.shape)).astype(np.float32)
        scores = rng.integers(10, size=count).astype(np.float32)
        areas = rng.uniform(5e3, 5e4, count).astype(np.float32)
        poses = [
            dict(keypoints=np.pad(points, ((0, 0), (0, 1))), score=score, area=area)
            for points, score, area in zip(keypoints, scores, areas, strict=True)
        ]
        kept = oks_nms(keypoints, scores, areas, sigmas, 0.9)
        assert kept == list(stock_nms(poses, 0.9, sigmas))
        suppressed += count - len(kept)
    assert suppressed or count == 1


def test_a_pose_scores_by_its_confident_keypoints_alone():
    keypoint_scores = np.array([[0.9, 0.5, 0.1], [0.2, 0.0, -1.0]])
    assert pose_scores(np.array([0.5, 1]), keypoint_scores, 0.2) == pytest.approx([0.35, 0])
