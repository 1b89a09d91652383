"""ReID and Segmenter through mim, in turn with plain float32 versions of the same models."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median
from typing import Any

import cv2
import numpy as np
import torch
from rich import box
from rich.console import Console
from rich.table import Table

from benchmarks.contenders import DEVICE, FASTEST
from mmvitpose import init_model
from mmvitpose.config import read_config
from mmvitpose.datasets.figures import random_scene, write_people
from mmvitpose.engine.hardware import device_name

Options = dict[str, Any]
_STEPS = 12 if DEVICE == "cuda" else 3  # the first of them warms up


def prepare_reid(size: str, stage: str, folder: Path, root: Path | None) -> tuple[str, Options]:
    """Training is timed in its second epoch, which is like all later ones."""
    if not root:
        write_people(root := folder / "data", 8 * _STEPS // 3 + 8)
    config, pose = f"reid_{size}_market.py", f"vitpose_{size}{'_simple' * (size == 'b')}_coco.py"
    torch.save(init_model(pose).state_dict(), folder / "pose.pth")
    options: Options = {"data_root": str(root), "train_cfg.max_epochs": 2}
    options |= {"model.pose": dict(checkpoint=str(folder / "pose.pth"), config=pose)}
    options |= {"model.camera_factor": 0, "train_dataloader.dataset.indices": 32 * (_STEPS + 1)}
    return config, options


def prepare_segmenter(
    size: str, stage: str, folder: Path, root: Path | None
) -> tuple[str, Options]:
    if not root:
        write_ade20k(root := folder / "data", 8 * _STEPS)
    options: Options = {"data_root": str(root), "train_cfg.max_epochs": 1}
    options[f"{stage}_dataloader.dataset.indices"] = (8 if stage == "train" else 4) * _STEPS
    return f"segmenter_{size}_mask_ade20k.py", options


def write_ade20k(root: Path, count: int) -> None:
    """Drawn scenes of ADE20K's usual size, whose parts take any of its classes."""
    rng = np.random.default_rng(0)
    for split in ("training", "validation"):
        for kind in ("images", "annotations"):
            (root / kind / split).mkdir(parents=True)
        for number in range(count):
            scene = random_scene(rng, (683, 512))
            labels = rng.integers(0, 151, 5, np.uint8)[scene.parts]
            cv2.imwrite(str(root / f"images/{split}/{number}.jpg"), scene.image)
            cv2.imwrite(str(root / f"annotations/{split}/{number}.png"), labels)


METHODS: dict[str, tuple[Any, Options]] = {
    "reid": (prepare_reid, {"model.type": "PlainReID", "model.pose.remember": False}),
    "segmenter": (prepare_segmenter, {"model.type": "PlainSegmenter"}),
}


def time_run(config_name: str, stage: str, options: Options, folder: Path) -> dict[str, float]:
    config, record = read_config(config_name), folder / "record.json"
    imports = ["benchmarks.probes", "benchmarks.reid_peer", "benchmarks.segmenter_peer"]
    options = options | {"custom_imports.imports": imports, "model.backbone.init_cfg": None}
    options["custom_hooks"] = [dict(type="Stopwatch", out=str(record), warm_up=1)]
    for key, value in options.items():
        config.merge_from_dict({key: value})
    config.dump(path := folder / "config.py")
    shutil.rmtree(folder / "run", ignore_errors=True)
    command = [str(Path(sys.executable).with_name("mim")), stage, "mmvitpose", str(path)]
    command += ["--checkpoint", "weights.pth"] if stage == "test" else ["--no-validate"]
    env = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}
    subprocess.run(
        [*command, "--work-dir", "run"], env=env, cwd=folder, stdout=sys.stderr, check=True
    )
    found = json.loads(record.read_text())
    return dict(speed=found["people"] / (found["stop"] - found["start"]), memory=found["memory"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("method", choices=METHODS)
    parser.add_argument("--size", choices=["t", "b"], default="t")
    parser.add_argument("--stages", nargs="+", choices=["train", "test"], default=["train", "test"])
    parser.add_argument("--data-root", type=Path, help="Market-1501's or ADE20K's layout")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    prepare, plain = METHODS[args.method]
    sides: dict[str, Options] = {"plain, fp32": plain | dict(precision="fp32")}
    sides |= {f"ours, {name}": dict(precision=name) for name in (FASTEST, "fp32")}
    table = Table("work", "by", "images/s", "spread", "ratio", "memory", "ratio", box=box.MARKDOWN)
    for stage in args.stages:
        with tempfile.TemporaryDirectory() as scratch:
            root = args.data_root and args.data_root.resolve()
            config, options = prepare(args.size, stage, folder := Path(scratch), root)
            torch.save(init_model(config).state_dict(), folder / "weights.pth")
            runs: dict[str, list[dict[str, float]]] = {by: [] for by in sides}
            for by in [*sides] * args.rounds:
                runs[by].append(time_run(config, stage, options | sides[by], folder))
        speeds = {by: [run["speed"] for run in own] for by, own in runs.items()}
        memory = {by: median(run["memory"] for run in own) for by, own in runs.items()}
        for by, own in speeds.items():
            table.add_row(
                f"{stage}-{args.size}",
                by,
                f"{median(own):,.2f}",
                f"{(max(own) - min(own)) / median(own):.0%}" if len(own) > 1 else "",
                f"{median(own) / median(speeds['plain, fp32']):.2f}x",
                f"{memory[by] / 1e9:.2f} GB",
                f"{memory[by] / memory['plain, fp32']:.2f}x",
            )
    print(f"{device_name()}; PyTorch {torch.__version__}.")
    Console(width=200, markup=False, highlight=False).print(table)


if __name__ == "__main__":
    main()
