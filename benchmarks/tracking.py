"""Speed, IDF1 and identity switches on one MOT sequence, with and without ReID and masking."""

import argparse
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice, product
from pathlib import Path
from statistics import median
from typing import Any

import motmetrics
import numpy as np
import torch
from rich import box
from rich.console import Console
from rich.table import Table
from torchvision.ops import box_iou

from mmvitpose import Predictor
from mmvitpose.datasets.video_files import probe, read_video
from mmvitpose.engine.hardware import device_name, reuse_freed_memory
from mmvitpose.visualization.video import VideoFile


def by_frame(rows: np.ndarray, first: int = 0) -> dict[int, np.ndarray]:
    """Of MOT's table: the identity, corners and seventh column, for frames after `first`."""
    frames = defaultdict(list)
    for frame, identity, left, top, width, height, counts in rows[:, :7]:
        frames[int(frame) - first].append([identity, left, top, left + width, top + height, counts])
    return {frame: np.array(own) for frame, own in frames.items()}


def score(truth: dict[int, np.ndarray], found: dict[int, np.ndarray], frames: Iterable[int]) -> Any:
    """By motmetrics, at an IoU of 0.5. A box on a label that is to be ignored does not count."""
    events, nothing = motmetrics.MOTAccumulator(auto_id=True), np.empty((0, 6))
    for frame in frames:
        labels, boxes = truth.get(frame, nothing), found.get(frame, nothing)
        overlaps = box_iou(*(torch.from_numpy(own[:, 1:5]) for own in (labels, boxes))).numpy()
        counts = labels[:, 5] != 0
        kept = (overlaps[counts] >= 0.5).any(0) | ~(overlaps[~counts] >= 0.5).any(0)
        distances = np.where(overlaps >= 0.5, 1 - overlaps, np.nan)[counts][:, kept]
        events.update(labels[counts, 0], boxes[kept, 0], distances)
    names = ["idf1", "num_switches", "mota"]
    return motmetrics.metrics.create().compute(events, metrics=names).iloc[0]


def cut(frames: Iterator[np.ndarray], first: int, last: int, path: Path, rate: float) -> None:
    video = VideoFile(path, rate, quality=0)
    for frame in islice(frames, first, last):
        video.add(frame)
    video.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--data-root", type=Path, required=True, help="holds gt/gt.txt and one video")
    for name in ("pose", "detector", "reid"):
        add(f"--{name}", required=True, help="a checkpoint")
    add("--part", type=float, nargs=2, default=(0.5, 1), help="as shares of the video")
    add("--rounds", type=int, default=1)
    args = parser.parse_args()
    reuse_freed_memory()

    (source,) = map(str, args.data_root.glob("video.*"))
    length = sum(1 for _ in read_video(source))
    first, last = (int(share * length) for share in args.part)
    truth = by_frame(np.loadtxt(args.data_root / "gt/gt.txt", delimiter=","), first)
    columns = "masking", "ReID", "frames/s", "without keypoints", "IDF1", "switches", "MOTA"
    table = Table(*columns, box=box.MARKDOWN)
    with tempfile.TemporaryDirectory() as scratch:
        cut(read_video(source), first, last, clip := Path(scratch, "clip.mp4"), probe(source).rate)
        for masking, reid in product((False, True), (None, args.reid)):
            options = {} if masking else {"model.period": 1}
            whole = Predictor(
                args.pose, detector=args.detector, detector_options=options, reid=reid
            )
            boxes_only = Predictor(args.detector, cfg_options=options, reid=reid)
            speeds = []
            for own in (whole, boxes_only):
                runs = [
                    own.save(clip, scratch + "/out", ["mot"], force=True)
                    for _ in range(args.rounds)
                ]
                speeds.append(f"{median(run.frames / run.seconds for run in runs):.1f}")
            found = by_frame(np.loadtxt(f"{scratch}/out/mot/clip.txt", delimiter=","))
            idf1, switches, mota = score(truth, found, range(1, last - first + 1))
            uses = ("yes" if own else "no" for own in (masking, reid))
            table.add_row(*uses, *speeds, f"{idf1:.3f}", f"{switches:.0f}", f"{mota:.3f}")
    print(f"{device_name()}; frames {first + 1} to {last}.")
    Console(width=200).print(table)


if __name__ == "__main__":
    main()
