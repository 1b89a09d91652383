"""Checks of the classes that a dataset, a model and a checkpoint must agree on."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from mmvitpose.errors import InputError, first_few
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
    for index, value in metainfo.get("guessed_values", ()):
        if index < len(known) and value not in known[index]:
            raise InputError(
                f"The value {value} would be read as `{metainfo['classes'][index]}`, which is "
                f"stored as {known[index][0]} in {source}. Set the dataset's `values` to what its "
                "own classes are stored as, and `ignore` to its unlabelled values."
            )


def other_classes(own: Sequence[str], theirs: Sequence[str]) -> InputError:
    return InputError(
        f"The model has {len(own)} classes ({first_few(own)}), and a dataset has {len(theirs)} "
        f"({first_few(theirs)}). Give all datasets the same `metainfo.classes`."
    )
