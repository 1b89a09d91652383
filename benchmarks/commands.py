"""The seconds that each command and Python call takes, for each checkpoint, on drawn scenes.

python -m benchmarks.commands CHECKPOINT...
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from rich import box
from rich.console import Console
from rich.table import Table

import mmvitpose
from mmvitpose.datasets.figures import random_scene
from mmvitpose.engine.hardware import device_name
from mmvitpose.visualization.video import VideoFile

SIZES = dict(small=(640, 480), large=(6000, 4000))
FRAMES = 50  # at 1920x1080


def seconds(work: Callable[[], Any], rounds: int = 1) -> str:
    """The best of `rounds`. A dash where the task has no such thing."""
    times = []
    for _ in range(rounds):
        start = time.perf_counter()
        try:
            work()
        except (mmvitpose.InputError, subprocess.CalledProcessError):
            return "-"
        times.append(time.perf_counter() - start)
    return f"{min(times):.3g}"


def command(*arguments: Any) -> Callable[[], Any]:
    words = [sys.executable, "-m", "mmvitpose", *map(str, arguments)]
    return partial(subprocess.run, words, check=True, capture_output=True)


def write_inputs(folder: Path) -> None:
    scene = random_scene(np.random.default_rng(0), (640, 480)).image
    for name, size in SIZES.items():
        cv2.imwrite(str(folder / f"{name}.jpg"), cv2.resize(scene, size))
    video, frame = VideoFile(folder / "video.mp4", 25), cv2.resize(scene, (1920, 1080))
    for number in range(FRAMES):
        video.add(np.roll(frame, 4 * number, 1))
    video.close()


def time_one(checkpoint: str, folder: Path) -> dict[str, str]:
    model: Any = mmvitpose.init_model(None, checkpoint)
    boxes = "whole" if model.task == "pose" else None
    predictor, out = mmvitpose.Predictor(model, boxes=boxes), ("--out-dir", folder / "out")
    options = [*out, "--force", *["--boxes", boxes] * bool(boxes)]
    times = {"init_model": seconds(partial(mmvitpose.init_model, None, checkpoint))}
    for size in SIZES:
        photo = folder / f"{size}.jpg"
        times[f"Predictor, {size}"] = seconds(partial(predictor, photo), 3)
        times[f"explain(), {size}"] = seconds(partial(mmvitpose.explain, model, photo), 2)
        times[f"predict, {size}"] = seconds(command("predict", checkpoint, photo, *options))
    video = folder / "video.mp4"
    return times | {
        "Predictor.stream, video": seconds(lambda: sum(1 for _ in predictor.stream(video))),
        "predict, video": seconds(command("predict", checkpoint, video, *options)),
        "explain, small": seconds(command("explain", checkpoint, folder / "small.jpg", *out)),
        "export": seconds(command("export", checkpoint, "-o", folder / "a.onnx", "--force")),
    }


def main(*checkpoints: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        write_inputs(Path(scratch))
        columns = [time_one(checkpoint, Path(scratch)) for checkpoint in checkpoints]
    table = Table("seconds", *checkpoints, box=box.MARKDOWN)
    for row in sorted(columns[0]):
        table.add_row(row, *(own[row] for own in columns))
    importing = partial(subprocess.run, [sys.executable, "-c", "import torch"], check=True)
    print(f"{device_name()}. --help: {seconds(command('--help'), 2)} s.", end=" ")
    print(f"Importing PyTorch alone: {seconds(importing, 2)} s.")
    Console(width=200, markup=False).print(table)


if __name__ == "__main__":
    main(*sys.argv[1:])
