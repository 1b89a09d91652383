"""Draw figures, and keep track of which figure and body part each pixel shows."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from mmvitpose.datasets.figures import body
from mmvitpose.datasets.figures.body import Colour, Figure, Identity, Pose, random_colour

PARTS = ("background", "head", "torso", "arm", "leg")
HEAD, TORSO, ARM, LEG = range(1, 5)

_FRACTION_BITS = 4  # OpenCV draws at sub-pixel positions in fixed point
_ANGLES = np.linspace(0, 2 * np.pi, 20, endpoint=False)
_CIRCLE = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], 1)
_INK = (25, 20, 20)


class Shape(NamedTuple):
    """All that lies within `radius` of the convex hull of `points`."""

    points: np.ndarray
    radius: float
    colour: Colour
    part: int = 0

    def outline(self) -> np.ndarray:
        rim = self.points.reshape(-1, 1, self.points.shape[-1])[..., :2] + self.radius * _CIRCLE
        return cv2.convexHull((rim.reshape(-1, 2) * 2**_FRACTION_BITS).round().astype(np.int32))


class Scene:
    """A BGR `image`, with `parts` (indices of `PARTS`) and `owners` (figures, counted from 1)."""

    def __init__(self, background: np.ndarray) -> None:
        self.image = background.copy()
        self.parts = np.zeros(background.shape[:2], np.uint8)
        self.owners = np.zeros_like(self.parts)
        self.figures: list[Figure] = []
        self._silhouettes: list[np.ndarray] = []

    def add_figure(self, figure: Figure) -> None:
        self.figures.append(figure)
        for shape in _shapes(figure):
            self.add_shape(shape, owner=len(self.figures))
        self._silhouettes.append(self.owners == len(self.figures))

    def add_shape(self, shape: Shape, owner: int = 0) -> None:
        outline = shape.outline()
        cv2.fillConvexPoly(self.image, outline, shape.colour, cv2.LINE_AA, _FRACTION_BITS)
        cv2.fillConvexPoly(self.parts, outline, [shape.part], cv2.LINE_8, _FRACTION_BITS)
        cv2.fillConvexPoly(self.owners, outline, [owner], cv2.LINE_8, _FRACTION_BITS)

    def label(self, index: int) -> dict:
        """A figure's COCO fields. Box and area include what other things cover."""
        points = self.figures[index].skeleton()[0][:, :2]
        pixels, limits = points.round().astype(int), np.array(self.parts.shape[::-1]) - 1
        inside = ((pixels >= 0) & (pixels <= limits)).all(1)
        columns, rows = pixels.clip(0, limits).T
        flags = 1 + (self.owners[rows, columns] == index + 1)
        silhouette = self._silhouettes[index]
        return {
            "keypoints": (np.column_stack([points.round(2), flags]) * inside[:, None])
            .ravel()
            .tolist(),
            "num_keypoints": int(inside.sum()),
            "bbox": list(cv2.boundingRect(silhouette.view(np.uint8))),
            "area": int(silhouette.sum()),
        }


def _shapes(figure: Figure) -> Iterator[Shape]:
    """A figure from back to front."""
    who, (joints, head) = figure.identity, figure.skeleton()
    unit, radius = figure.height * who.build, figure.height * who.head_radius
    sleeve = who.shirt if who.long_sleeves else who.skin

    def outlined(points: np.ndarray, size: float, colour: Colour, part: int) -> Iterator[Shape]:
        yield Shape(points, size + 0.007 * figure.height, _INK, part)
        yield Shape(points, size, colour, part)

    far_to_near = np.argsort(joints[body.SHOULDERS, 2])
    for side in far_to_near:
        hip, knee, ankle = (pair[side] for pair in (body.HIPS, body.KNEES, body.ANKLES))
        yield from outlined(joints[[knee, ankle]], 0.038 * unit, who.trousers, LEG)
        yield from outlined(joints[[hip, knee]], 0.046 * unit, who.trousers, LEG)
        yield from outlined(joints[ankle], 0.043 * unit, who.shoes, LEG)
    yield from outlined(
        np.stack([head, joints[body.SHOULDERS].mean(0)]), 0.03 * unit, who.skin, HEAD
    )
    yield from outlined(joints[body.SHOULDERS + body.HIPS], 0.035 * unit, who.shirt, TORSO)

    for ear in body.EARS:
        yield from outlined(joints[ear], 0.24 * radius, who.skin, HEAD)
    crown = head + 0.25 * radius / np.linalg.norm(up := head - joints[body.HIPS].mean(0)) * up
    yield Shape(crown, 0.97 * radius, who.hair, HEAD)
    yield from outlined(head, 0.88 * radius, who.skin, HEAD)
    for eye in body.EYES:
        yield Shape(joints[eye], 0.21 * radius, (255, 255, 255), HEAD)
        yield Shape(joints[eye], 0.11 * radius, _INK, HEAD)
    yield Shape(joints[body.NOSE], 0.13 * radius, (60, 60, 200), HEAD)

    for side in far_to_near:
        shoulder, elbow, wrist = (pair[side] for pair in (body.SHOULDERS, body.ELBOWS, body.WRISTS))
        yield from outlined(joints[[shoulder, elbow]], 0.035 * unit, who.shirt, ARM)
        yield from outlined(joints[[elbow, wrist]], 0.029 * unit, sleeve, ARM)
        yield from outlined(joints[wrist], 0.035 * unit, who.skin, ARM)


def random_scene(rng: Generator, size: tuple[int, int] = (320, 240)) -> Scene:
    """One to three figures amid clutter, some of it in front. `size` is (width, height)."""
    width, height = size
    wash = rng.integers(60, 230, (3, 4, 3), dtype=np.uint8)
    scene = Scene(cv2.resize(wash, size, interpolation=cv2.INTER_CUBIC))

    def clutter(count: np.integer, extent: float) -> None:
        for _ in range(count):
            corners = rng.uniform((0, 0), size) + rng.uniform(-extent, extent, (3, 2)) * height
            scene.add_shape(Shape(corners, rng.uniform(0.01, 0.04) * height, random_colour(rng)))

    clutter(rng.integers(2, 7), 0.2)
    count = rng.integers(1, 4)
    for place in rng.permutation(count):
        centre = (place + rng.uniform(0.35, 0.65)) / count * width, rng.uniform(0.45, 0.6) * height
        stature = rng.uniform(0.4, 0.85) * height
        scene.add_figure(Figure(Identity.random(rng), Pose.random(rng), centre, stature))
    clutter(rng.integers(0, 3), 0.07)
    return scene
