"""Pose scores and OKS NMS on arrays. They equal mmpose's, which loop over keypoints and pairs."""

import numpy as np


def pose_scores(box_scores: np.ndarray, keypoint_scores: np.ndarray, floor: float) -> np.ndarray:
    """Each box's score (N,) times the mean of its keypoint scores (N, K) that exceed `floor`."""
    confident = keypoint_scores > floor
    counts = confident.sum(1, dtype=keypoint_scores.dtype).clip(min=1)
    return box_scores * ((keypoint_scores * confident).sum(1) / counts)


def oks_nms(
    keypoints: np.ndarray, scores: np.ndarray, areas: np.ndarray, sigmas: np.ndarray, limit: float
) -> list[int]:
    """Which of one photo's poses (N, K, 2) to keep, best first: none within `limit` of a better."""
    x, y = np.moveaxis(keypoints / (2 * sigmas[:, None]), 2, 0)
    remaining, kept = scores.argsort()[::-1], []
    while len(remaining) > 1:
        best, remaining = remaining[0], remaining[1:]
        distances = (x[remaining] - x[best]) ** 2 + (y[remaining] - y[best]) ** 2
        similarity = np.exp(distances / -(areas[remaining, None] + areas[best])).sum(1)
        remaining = remaining[similarity <= limit * len(sigmas)]
        kept.append(best)
    return [*kept, *remaining]
