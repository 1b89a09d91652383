"""Checks of the classes and keypoints that a dataset, a model and a checkpoint must agree on."""

from collections import Counter
from collections.abc import Mapping, Sequence
from operator import index
from typing import Any

import numpy as np

from mmvitpose.errors import InputError, blamed_on_file, first_few
from mmvitpose.structures import IGNORED


def check_classes(names: Sequence[str], is_segmentation: bool = True) -> list[str]:
    if isinstance(names, str) or not isinstance(names, Sequence) or not names:
        raise InputError(f"The classes are a list of names, not {names!r}.")
    if is_segmentation and len(names) < 2:
        raise InputError(
            f"Segmentation needs a list of two or more class names, not {names!r}. Count the "
            "background as a class."
        )
    if is_segmentation and len(names) > IGNORED:
        raise InputError(f"There are {len(names):,} classes, and a label holds at most {IGNORED}.")
    if not all(str(name).strip() for name in names):
        raise InputError("A class has an empty name. Name it, or take it out of the list.")
    if twice := [name for name, count in Counter(map(str, names)).items() if count > 1]:
        raise InputError(f"Two classes are named `{twice[0]}`. Give each a name of its own.")
    return list(map(str, names))


def check_palette(palette: Any, count: int) -> None:
    if palette is None:
        return
    shapes = [np.shape(colour) for colour in palette] if np.iterable(palette) else []
    if shapes != [(3,)] * count or np.asarray(palette).dtype.kind not in "iuf":
        raise InputError(
            f"`metainfo.palette` needs red, green and blue for each of {count} classes."
        )


def check_same_meaning(metainfo: Mapping[str, Any], other: Mapping[str, Any], source: str) -> None:
    """Where no option says what a stored value means, it must mean what it did in `other`."""
    known = other.get("label_values") or []
    for place, value in metainfo.get("guessed_values", ()):
        if place < len(known) and value not in known[place]:
            raise InputError(
                f"The value {value} would be read as `{metainfo['classes'][place]}`, which is "
                f"stored as {known[place][0]} in {source}. Set the dataset's `values` to what its "
                "own classes are stored as, and `ignore` to its unlabelled values."
            )


def other_classes(own: Sequence[str], theirs: Sequence[str]) -> InputError:
    return InputError(
        f"The model has {len(own)} classes ({first_few(own)}), and a dataset has {len(theirs)} "
        f"({first_few(theirs)}). Give all datasets the same `metainfo.classes`."
    )


def check_skeleton(meta: Mapping[str, Any], source: str) -> None:
    """For names that were stored in a file."""
    if "num_keypoints" not in meta:
        return
    with blamed_on_file(f"The skeleton in {source} is damaged"):
        every = list(range(len(meta["keypoint_id2name"].values())))
        order, links = meta["flip_indices"], meta["skeleton_links"]
        is_whole = (
            meta["num_keypoints"] == len(every)
            and (order is None or sorted(map(index, order)) == every)
            and all(index(one) in every and index(other) in every for one, other in links)
        )
        for key, count in (("keypoint_colors", len(every)), ("skeleton_link_colors", len(links))):
            is_whole &= np.array(meta[key], np.uint8).reshape(-1, 3).shape == (count, 3)
        if not is_whole:
            raise ValueError("its keypoints, flip pairs, links and colours do not match")
