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
)
from mmvitpose.datasets.tables import Row, read_rows
from mmvitpose.datasets.unlabelled import SUFFIXES, find_files
from mmvitpose.errors import InputError
from mmvitpose.files import read_lines
from mmvitpose.limits import check_keypoint_limit

Parts = tuple[str, ...]


def read_yolo(path: Path, export: Export) -> None:
    settings, root = yaml.safe_load(path.read_bytes()), path.parent
    count, step = map(int, settings["kpt_shape"])
    check_keypoint_limit(str(path), count)
    listed = settings.get("names") or {}
    classes = dict(enumerate(listed)) if isinstance(listed, list) else listed
    files = _label_files(root)
    if not files:
        raise InputError(
            f"{root} has no `labels` with text files. Put {path.name} into the dataset's folder."
        )
    endings = {own: _endings(root, settings.get(own)) for own in ("train", "val", "test")}
    splits = {
        file: [own for own in endings if _is_in(parts, endings[own])]
        for file, parts in files.items()
    }
    has_splits = any(splits.values())
    for file, parts in files.items():
        if has_splits and not splits[file]:
            export.left_out[f"label files that {path.name} does not name"] += 1
            continue
        instances = []
        for row in read_rows(file):
            number = row.whole(0)
            name = str(classes.get(number, number))
            if name not in export.skeletons:
                export.skeletons[name] = _skeleton(settings, number, name, count)
            instances.append(_instance(row, name, export.skeletons[name].names, step))
        picture = Picture(f"{'/'.join(parts)}.txt", file, instances, in_shares=True)
        export.pictures += [replace(picture, split=split) for split in splits[file]] or [picture]


def _label_files(root: Path) -> dict[Path, Parts]:
    """Each one's image, as its folders and stem. It is under `images`, or beside its labels."""
    images, files = {Path(own).with_suffix("") for own in find_files(str(root), SUFFIXES)}, {}
    for file in map(Path, find_files(str(root), (".txt",))):
        folders = [
            "images" if own.lower() == "labels" else own
            for own in file.relative_to(root).parts[:-1]
        ]
        if file.name != "classes.txt" and ("images" in folders or file.with_suffix("") in images):
            files[file] = (*folders, file.stem)
    return files


def _endings(root: Path, entries: Any) -> set[tuple[Parts, bool]]:
    """The ends of a split's folders or listed images, and whether each is all of its path."""
    paths = []
    for entry in (PurePosixPath(str(own).replace("\\", "/")) for own in as_list(entries)):
        file = next(
            (own for own in (root / entry.name, root / entry) if own.is_file()), root / entry
        )
        lines = read_lines(file) if entry.suffix == ".txt" else None
        paths += (
            [entry]
            if lines is None
            else [PurePosixPath(own.replace("\\", "/")).with_suffix("") for own in lines]
        )
    parts = [tuple(own.lower() for own in path.parts if own not in ("..", "/")) for path in paths]
    return {(own[start:], start == 0) for own in parts for start in range(len(own))}


def _is_in(parts: Parts, endings: set[tuple[Parts, bool]]) -> bool:
    """A split's paths may begin on another machine, or deeper in the dataset than its root."""
    parts = tuple(map(str.lower, parts))
    for own in (parts[:end] for end in range(min(2, len(parts) - 1) or 1, len(parts) + 1)):
        if (own, False) in endings or any(
            (own[start:], True) in endings for start in range(len(own))
        ):
            return True
    return False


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
