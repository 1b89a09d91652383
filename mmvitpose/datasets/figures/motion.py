"""Drawn figures that walk past a camera, saved in MOTChallenge's layout."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from mmengine.dist import barrier, is_main_process
from numpy.random import Generator

from mmvitpose.console import say
from mmvitpose.datasets.figures.body import Figure, Identity, Pose, random_colour
from mmvitpose.datasets.figures.scene import Scene, Shape
from mmvitpose.datasets.videos import MOTSequences
from mmvitpose.errors import check_choice
from mmvitpose.files import atomic_write, write_text
from mmvitpose.registry import DATASETS

WIDTH, HEIGHT = 384, 256
_WINGS = 40  # pixels beside the frame, in which a figure turns up again on the other side
_CAMERAS = dict(fixed=[False], moving=[True], both=[False, True])


def _landscape(rng: Generator, width: int) -> np.ndarray:
    wash = rng.integers(60, 230, (3, 1 + width // 100, 3), dtype=np.uint8)
    scene = Scene(cv2.resize(wash, (width, HEIGHT), interpolation=cv2.INTER_CUBIC))
    for _ in range(width // 50):
        corners = rng.uniform((0, 0), (width, HEIGHT)) + rng.uniform(-30, 30, (3, 2))
        scene.add_shape(Shape(corners, rng.uniform(2, 8), random_colour(rng)))
    return scene.image


def walk(rng: Generator, length: int, camera_moves: bool) -> Iterator[Scene]:
    """Figures cross the lower part of the frame, and the nearer ones are the taller."""
    pan = int(rng.choice([-3, -2, 2, 3])) * camera_moves
    landscape = _landscape(rng, WIDTH + abs(pan) * length)
    depths = np.sort(rng.uniform(size=rng.integers(2, 5)))
    people = [(Identity.random(rng), Pose.walking(rng)) for _ in depths]
    starts = rng.uniform(0, WIDTH + 2 * _WINGS, len(depths))
    speeds = rng.uniform(1, 3.5, len(depths)) * rng.choice([-1, 1], len(depths))
    for step in range(length):
        left = pan * step - min(pan, 0) * length
        scene = Scene(landscape[:, left : left + WIDTH])
        for (who, pose), depth, start, speed in zip(people, depths, starts, speeds, strict=True):
            swing = 0.2 * np.sin(start + step * speed / 6)
            stride = replace(pose, arms=pose.arms - swing, legs=pose.legs + swing)
            x = (start + step * (speed - pan)) % (WIDTH + 2 * _WINGS) - _WINGS
            scene.add_figure(Figure(who, stride, (x, 100 + 100 * depth), 55 + 35 * depth))
        yield scene


def write_videos(root: Path, count: int, length: int, camera: str, seed: int) -> None:
    for number in range(count):
        moves = _CAMERAS[camera][number % len(_CAMERAS[camera])]
        folder, rows = root / f"{number:04}_{'moving' if moves else 'fixed'}", []
        for frame, scene in enumerate(
            walk(np.random.default_rng([seed, number]), length, moves), 1
        ):
            with atomic_write(folder / f"img1/{frame:06}.jpg", durable=False) as file:
                file.write(cv2.imencode(".jpg", scene.image)[1].tobytes())
            for index, figure in enumerate(scene.figures):
                (left, top, width, height), area = map(scene.label(index).get, ("bbox", "area"))  # type: ignore[misc]
                shown = (scene.owners == index + 1).sum() > 0.1 * figure.height**2
                if area:
                    rows.append(
                        f"{frame},{index + 1},{left + 1},{top + 1},{width},{height},{shown:d}\n"
                    )
        write_text(folder / "gt/gt.txt", "".join(rows))


@DATASETS.register_module()
class FigureVideosDataset(MOTSequences):
    """Saved under `data_root` on first use. `camera` is "fixed", "moving" or "both" in turn."""

    def __init__(
        self, num_videos: int, length: int, camera: str, seed: int, data_root: str, **options: Any
    ) -> None:
        check_choice("The camera", camera, _CAMERAS)
        root = Path(data_root, f"videos_{camera}_{seed}_{num_videos}x{length}")
        if is_main_process() and not (root / "complete").exists():
            say(f"Drawing {num_videos:,} videos into {root}.")
            write_videos(root, num_videos, length, camera, seed)
            write_text(root / "complete", "")
        barrier()
        super().__init__(str(root), **options)
