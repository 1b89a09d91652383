"""From an export as it was read to pictures that can be trained on. What goes is counted."""

import os
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import numpy as np

from mmvitpose.datasets.exports.images import locate
from mmvitpose.datasets.exports.labels import Export, Instance, Picture
from mmvitpose.datasets.holding_out import held_groups, original_name
from mmvitpose.datasets.photos import try_sizes
from mmvitpose.errors import InputError, first_few

Faults = dict[str, list[str]]  # the files that have each
MISSING, UNREADABLE = "Missing", "Truncated, damaged or not an image"
RESIZED, OVERLAP = "Not of the size that it was labelled at", "In training and in validation"


def keep_labelled(
    export: Export, names: Collection[str], categories: Collection[str] | None
) -> None:
    left_out = export.left_out
    for picture in export.pictures:
        chosen = [own for own in picture.instances if not categories or own.category in categories]
        left_out["instances of other categories"] += len(picture.instances) - len(chosen)
        left_out["points that the config does not name"] += sum(
            name not in names for own in chosen for name in own.points
        )
        kept = [
            replace(own, points={k: v for k, v in own.points.items() if k in names})
            for own in chosen
        ]
        picture.instances = [own for own in kept if own.points]
        left_out["instances without a labelled point"] += len(kept) - len(picture.instances)
    labelled = [picture for picture in export.pictures if picture.instances]
    left_out["images without a labelled point"] += len(export.pictures) - len(labelled)
    export.pictures = labelled


def with_images(export: Export, folder: str) -> Faults:
    """Keep the pictures whose image is there and fits, and put their labels in its pixels."""
    faults: Faults = {MISSING: [own.name for own in locate(export.pictures, folder)]}
    if len(faults[MISSING]) == len(export.pictures):
        first = export.pictures[0]
        name = Path(first.name).stem if first.source.suffix == ".txt" else first.name
        raise InputError(
            f"The labels are there, but none of their {len(export.pictures):,} images, such as "
            f"{name}, is in {folder} or below. Export again with the images, or name their "
            "folder, as `--images` or the dataset's `data_prefix.img`."
        )
    export.left_out["images that are missing"] += len(faults[MISSING])
    pictures = [own for own in export.pictures if own.path]
    sizes, export.pictures = try_sizes([own.path for own in pictures]), []
    faults |= {UNREADABLE: [own.path for own in pictures if own.path not in sizes], RESIZED: []}
    for picture in (own for own in pictures if own.path in sizes):
        stored, shown = sizes[picture.path]
        picture.upright = picture.size != stored or stored == shown
        size = shown if picture.upright else stored
        if picture.size not in (None, size) and not picture.in_shares:
            faults[RESIZED].append(f"{picture.path} is {size}, not {picture.size}")
            continue
        if picture.in_shares:
            picture.instances = [_scaled(own, size) for own in picture.instances]
        picture.size, picture.in_shares = size, False
        export.pictures.append(picture)
    _check_scale(export.pictures)
    return faults


def _scaled(instance: Instance, size: tuple[int, int]) -> Instance:
    points = {name: (x * size[0], y * size[1]) for name, (x, y) in instance.points.items()}
    box = instance.box and tuple(np.multiply(instance.box, size * 2).tolist())
    return replace(instance, points=points, box=box)


def _check_scale(pictures: list[Picture]) -> None:
    rows = [
        (*place, *own.size)
        for own in pictures
        for each in own.instances
        for place in each.points.values()
        if own.size
    ]
    table = np.reshape(rows, (-1, 4))
    if len(table) and table[:, :2].max() <= 1:
        raise InputError(
            f"No coordinate in {pictures[0].source} is above 1. This format is in pixels."
        )
    if (outside := (table[:, :2] > table[:, 2:]).any(1)).sum() > 0.25 * len(table):
        raise InputError(
            f"{outside.mean():.0%} of the points in {pictures[0].source} lie outside their images. "
            "Use the images at the size that they were labelled at."
        )


def split_up(export: Export, held_out: float) -> tuple[dict[str, list[Picture]], list[str]]:
    """Each split's pictures, and the images that left training for being in another."""
    given: dict[str | None, dict[str, Picture]] = {"train": {}, "val": {}, "test": {}, None: {}}
    for picture in export.pictures:
        first = given[picture.split].setdefault(os.path.realpath(picture.path), picture)
        if first.source != picture.source and first.instances != picture.instances:
            raise InputError(
                f"{first.source} and {picture.source} label {picture.path} differently. Name the "
                "file to use, or move the other away."
            )
        export.left_out["images that are labelled again"] += first is not picture
    train, val, test, rest = given.values()
    if train.keys() - val.keys() - test.keys() and (val or test):
        scored = test | val
        export.remarks.append("the splits are the export's own")
        shared = [own.path for key, own in train.items() if key in scored]
        export.left_out["training images that are also scored"] += len(shared)
        training = [own for key, own in (rest | train).items() if key not in scored]
        return dict(
            train=training, val=[*(val or test).values()], test=[*(test or val).values()]
        ), shared

    pool = list((rest | test | val | train).values())
    by_video = len({own.video for own in pool}) > 1 and all(own.video for own in pool)
    keys = [
        own.video if by_video and own.video else original_name(Path(own.path).name) for own in pool
    ]
    held = held_groups(keys, held_out)
    unit = "videos" if by_video else "images"
    export.remarks.append(
        f"{len(held):,} of the {len(set(keys)):,} {unit} are held out, by their names"
    )
    validation = [own for own, key in zip(pool, keys, strict=True) if key in held]
    training = [own for own, key in zip(pool, keys, strict=True) if key not in held]
    return dict(train=training, val=validation, test=validation), []


def refuse(faults: Faults) -> None:
    """Missing images are only counted, because people label more than they copy."""
    for fault, fix in ((UNREADABLE, "Replace or remove the file."), (RESIZED, "Use the original.")):
        if faults[fault]:
            raise InputError(f"{fault}: {first_few(faults[fault], 2)}. {fix}")


def box_of(instance: Instance, size: tuple[int, int]) -> np.ndarray:
    """Its own, within the image; or else its points', with a tenth more on each side."""
    limits = np.tile(np.subtract(size, 1), 2)
    if instance.box:
        box = np.clip(instance.box, 0, limits)
        if (box[2:] > box[:2]).all():
            return box
    points = np.array(list(instance.points.values()))
    margin = max(8, 0.1 * np.ptp(points, axis=0).max())
    return np.concatenate([points.min(0) - margin, points.max(0) + margin])
