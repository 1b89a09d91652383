"""Drawn figures for re-identification, saved in Market-1501's layout."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np
from mmengine.dist import barrier, is_main_process
from numpy.random import Generator

from mmvitpose.console import say
from mmvitpose.datasets.figures.body import Figure, Identity, Pose, random_colour
from mmvitpose.datasets.figures.scene import Scene, Shape
from mmvitpose.datasets.people import MarketDataset
from mmvitpose.files import atomic_write, write_text
from mmvitpose.registry import DATASETS

_SIZE = np.array([64, 128])  # width and height
_TINTS = np.array([[1.0, 1.0, 1.0], [0.8, 0.9, 1.05], [0.9, 0.8, 0.7]])  # one for each camera
# How many crops each camera takes of each person, and the share of them that is occluded.
_FOLDERS = {"bounding_box_train": (4, 0.3), "query": (1, 1.0), "bounding_box_test": (2, 0.1)}


def draw_person(rng: Generator, identity: Identity, camera: int, occluded: bool) -> np.ndarray:
    wash = rng.integers(60, 230, (3, 2, 3), dtype=np.uint8)
    scene = Scene(cv2.resize(wash, _SIZE.tolist(), interpolation=cv2.INTER_CUBIC))

    def add(who: Identity, across: float, down: float) -> None:
        centre = across * _SIZE[0], down * _SIZE[1]
        scene.add_figure(Figure(who, Pose.walking(rng), centre, rng.uniform(0.85, 0.95) * _SIZE[1]))

    add(identity, *rng.uniform((0.44, 0.52), (0.56, 0.56)))
    if occluded and rng.integers(2):
        add(Identity.random(rng), 0.5 + rng.choice([-1, 1]) * rng.uniform(0.25, 0.45), 0.7)
    elif occluded:
        corners = np.array(
            [[0, rng.uniform(0.55, 0.8)], [1, rng.uniform(0.55, 0.8)], [1, 1], [0, 1]]
        )
        scene.add_shape(Shape(corners * _SIZE, 2, random_colour(rng)))
    return (scene.image * _TINTS[camera]).clip(0, 255).astype(np.uint8)


def write_people(root: Path, num_people: int) -> None:
    """`num_people` to train on, and half as many others to test on."""
    for split, (folder, (shots, share)) in enumerate(_FOLDERS.items()):
        first, count = (num_people + 1, num_people // 2) if split else (1, num_people)
        for person in range(first, first + count):
            identity = Identity.random(np.random.default_rng([person]))
            rng = np.random.default_rng([person, split + 1])
            for camera, shot in np.ndindex(len(_TINTS), shots):
                image = draw_person(rng, identity, camera, rng.uniform() < share)
                path = root / folder / f"{person:04}_c{camera + 1}_{shot}.jpg"
                with atomic_write(path, durable=False) as file:
                    file.write(cv2.imencode(".jpg", image)[1].tobytes())


@DATASETS.register_module()
class FigurePeopleDataset(MarketDataset):
    """Drawn people under three cameras, saved under `data_root` on first use.

    Every query is partly hidden, by another figure or an obstacle.
    """

    def __init__(self, num_people: int, data_root: str, **options: Any) -> None:
        root = Path(data_root, f"people_{num_people}")
        if is_main_process() and not (root / "complete").exists():
            say(f"Drawing {num_people + num_people // 2:,} people into {root}.")
            write_people(root, num_people)
            write_text(root / "complete", "")
        barrier()
        super().__init__(str(root), **options)
