"""ViTPose-B through each library's Python API: one crop, a crowded photo and a video.

Each contender has a process of its own, and they take turns. All get the same weights and boxes.
"""

import argparse
import json
import multiprocessing
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import islice
from pathlib import Path
from statistics import median
from typing import Any

import cv2
import numpy as np
from rich import box
from rich.console import Console
from rich.table import Table

import mmvitpose

Run = Callable[[str, np.ndarray], Any]  # for a file, and the corners of its boxes
_runs: dict[str, Run] = {}  # of this process's contender, by the kind of file


def _frame_by_frame(on_frame: Callable, video: str, rows: np.ndarray) -> None:
    capture, number = cv2.VideoCapture(video), 1
    while (frame := capture.read()[1]) is not None:
        if len(boxes := rows[rows[:, 0] == number, 1:]):
            on_frame(frame, boxes)
        number += 1


def start_mmpose(folder: Path, flip: bool) -> None:
    import benchmarks.mmpose_peer  # noqa: F401, I001
    from mmengine.config import Config
    from mmpose.apis import inference_topdown, init_model

    from benchmarks.workloads import STOCK

    (path := folder / "stock.py").write_text(f"_base_ = {STOCK.format('base')!r}")
    config = Config.fromfile(path)
    config.model.test_cfg.flip_test = flip
    run = partial(inference_topdown, init_model(config, str(folder / "mmpose.pth"), "cpu"))
    _runs.update(photo=run, video=partial(_frame_by_frame, run))


def start_transformers(dtype: str, folder: Path, flip: bool) -> None:
    import torch
    from PIL import Image
    from transformers import AutoProcessor, VitPoseForPoseEstimation

    from benchmarks.transformers_peer import estimate

    processor = AutoProcessor.from_pretrained(folder / "hub")
    model = VitPoseForPoseEstimation.from_pretrained(folder / "hub").to(getattr(torch, dtype))

    def run(image: Image.Image, corners: np.ndarray) -> None:
        boxes = np.hstack([corners[:, :2], corners[:, 2:] - corners[:, :2]])
        estimate(model, processor, [image], [boxes], flip)

    _runs["photo"] = lambda path, boxes: run(Image.open(path).convert("RGB"), boxes)
    _runs["video"] = partial(
        _frame_by_frame, lambda frame, boxes: run(Image.fromarray(frame[..., ::-1]), boxes)
    )


def start_ours(name: str, precision: str, folder: Path, flip: bool) -> None:
    predictor = mmvitpose.Predictor(
        folder / name, boxes=folder / "boxes.txt", flip=flip, precision=precision, device="cpu"
    )
    _runs.update(photo=predictor, video=lambda path, _: sum(1 for _ in predictor.stream(path)))


CONTENDERS: dict[str, Callable[[Path, bool], None]] = {
    "mmpose": start_mmpose,
    "transformers": partial(start_transformers, "float32"),
    "transformers-bf16": partial(start_transformers, "bfloat16"),
    "ours": partial(start_ours, "hub", "auto"),
    "ours-fp32": partial(start_ours, "hub", "fp32"),
    "ours-onnx": partial(start_ours, "fp32.onnx", "auto"),
    "ours-int8": partial(start_ours, "int8.onnx", "auto"),
}


def seconds(kind: str, path: str, boxes: np.ndarray) -> float:
    start = time.perf_counter()
    _runs[kind](path, boxes)
    return time.perf_counter() - start


def write_models(folder: Path, images: list[np.ndarray], flip: bool) -> None:
    """From MAE's weights, whose large channels decide what int8 costs, and a new decoder."""
    import torch

    from benchmarks.weights import save_for_mmpose
    from mmvitpose.inference.export import export_for_transformers, quantising, tracing

    options = {"model.test_cfg.flip_test": flip}
    model: Any = mmvitpose.init_model("vitpose_b_coco.py", cfg_options=options)
    model.init_weights()
    save_for_mmpose(model, folder / "mmpose.pth")
    export_for_transformers(model, folder / "hub")
    tracing.trace(graph := tracing.graph_of(model), folder / "fp32.onnx")
    crops = np.stack([cv2.resize(image, graph.size[::-1])[..., ::-1] for image in images])
    quantising.quantise(graph, torch.from_numpy(crops).split(1))
    tracing.trace(graph, folder / "int8.onnx", "int8")


def write_inputs(folder: Path, args: argparse.Namespace) -> Iterator[tuple[str, tuple]]:
    from benchmarks import data
    from mmvitpose.datasets.figures import write_videos
    from mmvitpose.datasets.photos import read_photo
    from mmvitpose.datasets.video_files import read_video
    from mmvitpose.visualization.video import VideoFile

    if not args.coco:
        data.generate(folder, 50)
    labels = json.loads(data.annotation_file(args.coco or folder, "val").read_text())
    ((crowded, _),) = Counter(own["image_id"] for own in labels["annotations"]).most_common(1)
    (name,) = (own["file_name"] for own in labels["images"] if own["id"] == crowded)
    photo = str((args.coco or folder) / "val2017" / name)
    boxes = np.array([own["bbox"] for own in labels["annotations"] if own["image_id"] == crowded])
    boxes[:, 2:] += boxes[:, :2]
    left, top, right, bottom = boxes[0].astype(int)
    cv2.imwrite(crop := str(folder / "crop.jpg"), read_photo(photo)[top:bottom, left:right])
    yield "one crop", ("photo", crop, np.array([[0.0, 0, right - left, bottom - top]]))
    yield "crowded photo", ("photo", photo, boxes)

    if not args.mot:
        write_videos(folder / "mot", 1, args.frames, "both", seed=0)
    table = next((args.mot or folder / "mot").glob("**/gt/gt.txt"))
    pictures = map(cv2.imread, sorted(map(str, table.parents[1].glob("img1/*"))))
    source = next(table.parents[1].glob("video.*"), None)
    video = VideoFile(folder / "video.mp4", 10)
    for frame in islice(read_video(str(source)) if source else pictures, args.frames):
        video.add(frame)
    video.close()
    rows = np.loadtxt(table, delimiter=",")
    rows = rows[(rows[:, 0] <= args.frames) & (rows[:, 6] != 0)]
    np.savetxt(folder / "boxes.txt", rows, "%g", ",")
    corners = np.hstack([rows[:, :1], rows[:, 2:4] - 1, rows[:, 2:4] - 1 + rows[:, 4:6]])
    yield f"{args.frames} frames", ("video", str(video.path), corners)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--coco", type=Path, help="COCO's layout (default: generated figures)")
    add("--mot", type=Path, help="a MOT sequence (default: generated figures)")
    add("--frames", type=int, default=200)
    add("--flip", action="store_true", help="with the flip test on every side")
    add("--by", nargs="+", choices=CONTENDERS, default=list(CONTENDERS))
    add("--rounds", type=int, default=5, help="for the photo; thrice that for the crop")
    args = parser.parse_args()

    table = Table("work", "people", *args.by, box=box.MARKDOWN)
    with tempfile.TemporaryDirectory() as scratch:
        works = dict(write_inputs(folder := Path(scratch), args))
        images: Any = [cv2.imread(path) for kind, path, _ in works.values() if kind == "photo"]
        write_models(folder, images, args.flip)
        spawning = multiprocessing.get_context("spawn")
        workers = {
            by: ProcessPoolExecutor(1, spawning, CONTENDERS[by], (folder, args.flip))
            for by in args.by
        }
        for (name, work), rounds in zip(
            works.items(), (3 * args.rounds, args.rounds, 1), strict=True
        ):
            times = defaultdict(list)
            for by in args.by * rounds:
                workers[by].submit(seconds, *works["one crop"]).result()  # it has been idle
                times[by].append(workers[by].submit(seconds, *work).result())
            speeds = [len(work[2]) / median(own) for own in times.values()]
            table.add_row(name, str(len(work[2])), *(f"{own:.2f}" for own in speeds))
    print(f"People a second, {'with' if args.flip else 'without'} the flip test, on the CPU.")
    Console(width=200).print(table)


if __name__ == "__main__":
    main()
