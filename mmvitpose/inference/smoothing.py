"""Casiez et al.'s One Euro filter: a keypoint at rest is held still, and a fast one is followed."""

from typing import NamedTuple

import numpy as np

from mmvitpose.inference.prediction import Prediction

MIN_CUTOFF = 1.0  # hertz, for a keypoint at rest
SPEED_GAIN = 20.0  # more hertz for each of its box's sizes that it moves in a second
_SPEED_CUTOFF = 1.0


class _State(NamedTuple):
    time: float
    points: np.ndarray
    speeds: np.ndarray


class Smoother:
    """For one video. It looks only back, and a track that was lost starts anew."""

    def __init__(self) -> None:
        self._states: dict[int, _State] = {}

    def __call__(self, frame: Prediction) -> None:
        now, states = frame.time or 0.0, {}
        for number, box, points in zip(frame.track_ids, frame.boxes, frame.keypoints, strict=True):
            speeds = np.zeros_like(points)
            if last := self._states.get(number):
                elapsed, moved = now - last.time, points - last.points
                speeds = last.speeds + _share(_SPEED_CUTOFF, elapsed) * (
                    moved / elapsed - last.speeds
                )
                pace = np.linalg.norm(speeds, axis=1, keepdims=True) / (box[2:] - box[:2]).max()
                points[:] = last.points + _share(MIN_CUTOFF + SPEED_GAIN * pace, elapsed) * moved
            states[number] = _State(now, points.copy(), speeds)
        self._states = states


def _share(cutoff: float | np.ndarray, elapsed: float) -> float | np.ndarray:
    """How far a low-pass filter moves towards a new value."""
    return 1 / (1 + 1 / (2 * np.pi * cutoff * elapsed))
