"""What a config's datasets hold, and what is wrong with them."""

import hashlib
import os
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from mmengine.config import Config

from mmvitpose.config import blamed_on
from mmvitpose.datasets.exports.preparing import MISSING, OVERLAP, RESIZED, UNREADABLE
from mmvitpose.datasets.holding_out import original_name
from mmvitpose.datasets.photos import read_sizes
from mmvitpose.engine.loaders import build_dataset
from mmvitpose.engine.summary import data_summary
from mmvitpose.errors import InputError

SPLITS = dict(train="Training", val="Validation", test="Test")
_SLACK = 0.05  # of a box's size, by which a point may lie outside it


@dataclass
class Report:
    datasets: dict[str, Any] = field(default_factory=dict)  # by title
    summaries: list[str] = field(default_factory=list)
    points: dict[str, dict[str, int]] = field(default_factory=dict)  # by keypoint, then by title
    findings: dict[str, dict[str, None]] = field(default_factory=lambda: defaultdict(dict))
    errors: dict[str, None] = field(default_factory=dict)  # which stop a run

    def add(self, finding: str, cases: list[str]) -> None:
        if cases:
            self.findings[finding] |= dict.fromkeys(cases)


def check_config(config: Config) -> Report:
    report = Report()
    for split, title in SPLITS.items():
        if not (options := dict((config.get(f"{split}_dataloader") or {}).get("dataset") or {})):
            continue
        if options["type"] == "KeypointExport":
            options["strict"] = False
        if options.get("bbox_file"):  # the labels are checked, and not a detector's boxes
            options["bbox_file"] = None
        try:
            with blamed_on(config, f"{split}_dataloader"):
                built = build_dataset(options)
        except InputError as error:
            report.errors[str(error)] = None
            continue
        parts = {f"{title}, {name}": own for name, own in getattr(built, "named", {}).items()}
        for name, dataset in (parts or {title: built}).items():
            _look_at(dataset, name, report)
    _compare(report)
    return report


def _samples(dataset: Any) -> Any:
    return map(dataset.get_data_info, range(len(dataset)))


def _look_at(dataset: Any, title: str, report: Report) -> None:
    report.datasets[title] = dataset
    report.summaries.append(f"{title}: {data_summary(dataset)}.")
    faults = getattr(dataset, "faults", {})
    for fault in (MISSING, UNREADABLE, RESIZED, OVERLAP):
        report.add(fault, faults.get(fault, []))
    if faults.get(UNREADABLE) or faults.get(RESIZED):
        report.errors[
            "Training refuses the damaged and resized images. Replace or remove them."
        ] = None
    if not (names := list(dataset.metainfo.get("keypoint_id2name", {}).values())):
        return
    sizes, counts = (
        read_sizes(list({own["img_path"] for own in _samples(dataset)})),
        np.zeros(len(names), int),
    )
    for sample in _samples(dataset):
        points, labelled = (
            sample["keypoints"][0],
            sample["keypoints_visible"].reshape(len(names), -1)[:, 0] > 0,
        )
        counts += labelled
        path, box = sample["img_path"], sample["bbox"].reshape(2, 2)
        slack = 1 + _SLACK * (box[1] - box[0])
        limits = dict(
            image=(0, sizes[path][sample.get("upright", True)]),
            box=(box[0] - slack, box[1] + slack),
        )
        for what, (low, high) in limits.items():
            outside = labelled & ((points < low) | (points > high)).any(1)
            report.add(
                f"Outside its {what}",
                [f"`{names[own]}` in {path}" for own in np.flatnonzero(outside)],
            )
            labelled &= ~outside
    for name, count in zip(names, counts.tolist(), strict=True):
        report.points.setdefault(name, {})[title] = count
    if title.startswith(SPLITS["train"]):
        report.add(
            "Never labelled in training",
            [own for own, count in zip(names, counts, strict=True) if not count],
        )


def _compare(report: Report) -> None:
    """Find the training images that are scored too, under any name."""
    by_size: dict[int, set[tuple[bool, str, Any]]] = defaultdict(set)
    for title, dataset in report.datasets.items():
        for sample in _samples(dataset):
            path = sample["img_path"]
            by_size[os.path.getsize(path)].add(
                (title.startswith(SPLITS["train"]), path, sample.get("place"))
            )
    for files in (own for own in by_size.values() if len({trains for trains, *_ in own}) == 2):
        digests = {path: _digest(path) for path in {path for _, path, _ in files}}
        scored = {(digests[path], place): path for trains, path, place in files if not trains}
        twins = [
            (path, scored.get((digests[path], place))) for trains, path, place in files if trains
        ]
        report.add(
            OVERLAP,
            sorted(one if one == other else f"{one} is {other}" for one, other in twins if other),
        )
    originals: list[set[str]] = [set(), set()]
    for trains, path, _ in (own for files in by_size.values() for own in files if ".rf." in own[1]):
        originals[trains].add(original_name(Path(path).name))
    report.add(
        "Roboflow's copies of one image are in training and in validation",
        sorted(originals[0] & originals[1]),
    )
    training, validation = (report.datasets.get(SPLITS[own]) for own in ("train", "val"))
    if validation is not None and hasattr(training, "check_apart"):
        try:
            training.check_apart(validation)  # type: ignore[union-attr]
        except InputError as error:
            report.errors[str(error)] = None


def _digest(path: str) -> bytes:
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha1").digest()
