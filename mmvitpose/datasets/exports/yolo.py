"""Ultralytics' pose format: a YAML file, and a text file for each image."""

from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

import yaml

from mmvitpose.config.tree import as_list
from mmvitpose.datasets.exports.labels import (
    Export,
    Instance,
    Picture,
    Skeleton,
    numbered,
    reading,
)
from mmvitpose.datasets.tables import Row, read_rows
from mmvitpose.datasets.unlabelled import SUFFIXES, find_files
from mmvitpose.errors import InputError
from mmvitpose.files import read_lines


def read_yolo(path: Path, export: Export) -> None:
    settings, root = yaml.safe_load(path.read_bytes()), path.parent
    count, step = map(int, settings["kpt_shape"])
    listed = settings.get("names") or {}
    classes = dict(enumerate(listed)) if isinstance(listed, list) else listed
    places = {split: _places(root, settings.get(split)) for split in ("train", "val", "test")}
    has_lists = any(
        str(own).endswith(".txt") for split in places for own in as_list(settings.get(split))
    )
    images = {Path(own).with_suffix("") for own in find_files(str(root), SUFFIXES)}
    for file in map(Path, find_files(str(root), (".txt",))):
        parts = [
            "images" if own.lower() == "labels" else own for own in file.relative_to(root).parts
        ]
        if file.name == "classes.txt" or (
            "images" not in parts and file.with_suffix("") not in images
        ):
            continue
        tails = {
            _tail(own)
            for own in (*(parts[:end] for end in range(1, len(parts))), [*parts[:-1], file.stem])
        }
        splits = [
            split for split, own in places.items() if own & (tails | {own[-1:] for own in tails})
        ]
        if has_lists and not splits:
            export.left_out["label files that no list names"] += 1
            continue
        instances = []
        for row in read_rows(file):
            number = row.whole(0)
            name = str(classes.get(number, number))
            if name not in export.skeletons:
                export.skeletons[name] = _skeleton(settings, number, name, count)
            instances.append(_instance(row, name, export.skeletons[name].names, step))
        picture = Picture("/".join(parts), file, instances, in_shares=True)
        export.pictures += [replace(picture, split=split) for split in splits] or [picture]


def _tail(parts: Any) -> tuple[str, ...]:
    return tuple(own.lower() for own in parts if own not in (".", "..", "/"))[-2:]


def _places(root: Path, entries: Any) -> set[tuple[str, ...]]:
    """The ends of a split's folders or listed images. They often begin on another machine."""
    places = set()
    for entry in (PurePosixPath(str(own).replace("\\", "/")) for own in as_list(entries)):
        if entry.suffix != ".txt":
            places.add(_tail(entry.parts))
            continue
        file = next(
            (own for own in (root / entry, root / entry.name) if own.is_file()), root / entry
        )
        with reading(file, "a list of images"):
            names = [PurePosixPath(line.replace("\\", "/")) for line in read_lines(file)]
            places |= {_tail(name.with_suffix("").parts) for name in names}
    return places


def _skeleton(settings: dict[str, Any], number: int, name: str, count: int) -> Skeleton:
    stated = settings.get("kpt_names") or {}
    stated = stated.get(number, stated.get(name)) if isinstance(stated, dict) else stated
    names = list(map(str, stated)) if stated and len(stated) == count else numbered(count)
    order, unmoved = list(settings.get("flip_idx") or []), list(range(count))
    # Tools write the unchanged order where nobody gave them one.
    if sorted(order) != unmoved or order == unmoved or [order[own] for own in order] != unmoved:
        return Skeleton(names)
    return Skeleton(
        names, [], [[names[one], names[other]] for one, other in enumerate(order) if one < other]
    )


def _instance(row: Row, category: str, names: list[str], step: int) -> Instance:
    if len(row) not in (5, 5 + step * len(names)):
        raise InputError(
            f"{row.where} has {len(row)} values, and `kpt_shape` asks for {5 + step * len(names)}."
        )
    x, y, width, height, *values = row.numbers(1, len(row))
    if max(x, y, width, height) > 2:
        raise InputError(f"{row.where} is in pixels. YOLO's values are shares of the image's size.")
    rows = [values[start : start + step] for start in range(0, len(values), step)]
    points = {
        name: (own[0], own[1])
        for name, own in zip(names, rows, strict=False)
        if (own[2] > 0 and any(own[:2]) if step == 3 else max(own) > 0)
    }
    return Instance(
        category, points, (x - width / 2, y - height / 2, x + width / 2, y + height / 2)
    )
