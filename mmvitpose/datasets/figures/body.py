"""An articulated figure with COCO's 17 keypoints.

Lengths are in body heights and angles in radians. Seen from the front, x points to the figure's
left, y down and z at the viewer.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.random import Generator

Colour = tuple[int, ...]  # BGR

NOSE = 0
EYES, EARS, SHOULDERS, ELBOWS, WRISTS, HIPS, KNEES, ANKLES = (
    [left, left + 1] for left in range(1, 17, 2)
)
SIDES = np.array([1, -1])  # left, right

_SKIN_TONES = np.array([[190, 215, 250], [60, 95, 150]])


def random_colour(rng: Generator, low: int = 0, high: int = 256) -> Colour:
    return tuple(rng.integers(low, high, 3).tolist())


@dataclass(frozen=True)
class Identity:
    """What stays the same each time a figure appears."""

    skin: Colour
    hair: Colour
    shirt: Colour
    trousers: Colour
    shoes: Colour
    long_sleeves: bool
    build: float  # scales every width
    head_radius: float

    @classmethod
    def random(cls, rng: Generator) -> Self:
        tone = rng.uniform()
        return cls(
            skin=tuple(int(value) for value in np.array([tone, 1 - tone]) @ _SKIN_TONES),
            hair=random_colour(rng, high=70),
            shirt=random_colour(rng),
            trousers=random_colour(rng),
            shoes=random_colour(rng, high=90),
            long_sleeves=bool(rng.integers(2)),
            build=rng.uniform(0.9, 1.25),
            head_radius=rng.uniform(0.09, 0.11),
        )


@dataclass(frozen=True)
class Pose:
    """Joint angles. Blending two poses field by field gives motion."""

    turn: float
    lean: float
    head_turn: float
    head_tilt: float
    arms: np.ndarray  # (2, 2): for each side, the upper and lower limb's angle out from hanging
    legs: np.ndarray

    @classmethod
    def random(cls, rng: Generator) -> Self:
        return cls(
            turn=rng.uniform(-0.7, 0.7),
            lean=rng.uniform(-0.5, 0.5),
            head_turn=rng.uniform(-0.4, 0.4),
            head_tilt=rng.uniform(-0.3, 0.3),
            arms=rng.uniform([0.0, -1.6], [2.6, 1.6], (2, 2)).cumsum(1),
            legs=rng.uniform([-0.1, -1.2], [1.1, 0.3], (2, 2)).cumsum(1),
        )

    @classmethod
    def walking(cls, rng: Generator) -> Self:
        """Upright, with the limbs near the body."""
        pose = cls.random(rng)
        return replace(pose, lean=pose.lean / 5, arms=pose.arms / 5, legs=pose.legs / 4)


@dataclass(frozen=True)
class Figure:
    identity: Identity
    pose: Pose
    centre: tuple[float, float]  # of the hips, in pixels
    height: float  # in pixels

    def skeleton(self) -> tuple[np.ndarray, np.ndarray]:
        """The keypoints (17, 3) and the head's centre (3,), in pixels."""
        pose, build, radius = self.pose, self.identity.build, self.identity.head_radius
        points = np.zeros((17, 3))
        points[HIPS, 0] = 0.06 * build * SIDES
        points[SHOULDERS, 0] = 0.11 * build * SIDES
        points[SHOULDERS, 1] = -0.28
        for (root, middle, end), angles, length in (
            ((SHOULDERS, ELBOWS, WRISTS), pose.arms, 0.16),
            ((HIPS, KNEES, ANKLES), pose.legs, 0.21),
        ):
            bones = np.stack([np.sin(angles) * SIDES[:, None], np.cos(angles), 0 * angles], -1)
            points[middle] = points[root] + length * bones[:, 0]
            points[end] = points[middle] + length * bones[:, 1]

        head = np.array([0, -0.33 - radius, 0])
        face = [[0, 0.2, 0.95], [0.4, -0.2, 0.8], [-0.4, -0.2, 0.8], [1, 0, 0], [-1, 0, 0]]
        points[:5] = head + radius * _rotate(np.array(face), pose.head_turn, pose.head_tilt)

        placed = self.height * _rotate(np.vstack([points, head]), pose.turn, pose.lean)
        placed[:, :2] += self.centre
        return placed[:17], placed[17]


def _rotate(points: np.ndarray, turn: float, tilt: float) -> np.ndarray:
    """Turn about the vertical axis, then tilt in the image plane."""
    x, y, z = points.T
    x, z = x * np.cos(turn) + z * np.sin(turn), z * np.cos(turn) - x * np.sin(turn)
    return np.stack(
        [x * np.cos(tilt) - y * np.sin(tilt), x * np.sin(tilt) + y * np.cos(tilt), z], 1
    )
