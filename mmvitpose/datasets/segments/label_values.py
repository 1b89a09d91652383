"""Decide which stored value means which class. A value that has no meaning is an error."""

from collections.abc import Mapping, Sequence

import numpy as np

from mmvitpose.datasets.segments.label_files import Survey
from mmvitpose.errors import InputError, first_few
from mmvitpose.structures import IGNORED

Values = list[list[int]]  # for each class, the stored values that mean it

IN_EACH = "in the training, validation and test datasets"


def check_palettes(surveys: Mapping[str, Survey]) -> None:
    """PNG optimisers number each file's colours anew, which would mix up the classes."""
    greys = {
        value: path for path, own in surveys.items() if not own.colours for value in own.pixels
    }
    first: dict[int, tuple[tuple[int, ...], str]] = {}
    for path, own in surveys.items():
        for index, colour in own.colours.items():
            usual, source = first.setdefault(index, (colour, path))
            if colour != usual:
                clash = f"The index {index} is {usual} in {source}, and {colour} in {path}"
            elif len(set(colour)) == 1 and colour[0] != index and colour[0] in greys:
                clash = f"The grey {colour[0]} of {greys[colour[0]]} is index {index} in {path}"
            else:
                continue
            raise InputError(f"{clash}. Indices are the classes: save all labels with one palette.")


def mixed_foregrounds(surveys: Mapping[str, Survey]) -> tuple[str, str] | None:
    """A mask of 0 and 1, and one of 0 and 255, if the labels are of those two kinds."""
    kinds = {frozenset(own.pixels) - {0}: path for path, own in surveys.items()}
    one, white = frozenset({1}), frozenset({255})
    return (kinds[one], kinds[white]) if kinds.keys() - {frozenset()} == {one, white} else None


def check_one_foreground(surveys: Mapping[str, Survey]) -> None:
    """Among masks of 0 and 1, one of 0 and 255 would lose its foreground as unlabelled."""
    if mixed := mixed_foregrounds(surveys):
        raise InputError(
            f"The foreground is 1 in {mixed[0]}, and 255 in {mixed[1]}. If they mean the "
            f"same, set `values=[0, [1, 255]]` {IN_EACH}. If 255 is unlabelled, set `ignore=255`."
        )


def default_values(
    present: set[int], ignored: set[int] | None, count: int | None, first: int
) -> Values:
    """Classes count up from `first`, except in a mask of 0 and 255. `count` may be unknown."""
    is_mask = len(present - {0}) == 1 and max(present) in (255, 65535)
    if is_mask and count in (None, 2) and not first and max(present) not in (ignored or ()):
        return [[0], [max(present)]]
    highest = max(present - ({IGNORED} if ignored is None else ignored), default=0)
    return [[first + index] for index in range(count or max(2, min(IGNORED, highest + 1 - first)))]


def lookup_table(values: Values, ignored: set[int], surveys: Mapping[str, Survey]) -> np.ndarray:
    """The class, or `IGNORED`, of each stored value."""
    listed = [*(value for own in values for value in own), *ignored]
    if len(set(listed)) < len(listed) or not all(0 <= value < 2**16 for value in listed):
        raise InputError(
            "The dataset's `values` and `ignore` hold numbers from 0 to 65535, each at most once."
        )
    if strays := [path for path, own in surveys.items() if own.pixels.keys() - listed]:
        present = sorted({value for own in surveys.values() for value in own.pixels})
        unknown = sorted(surveys[strays[0]].pixels.keys() - listed)
        more = f" {len(strays) - 1:,} more labels hold such values." * (len(strays) > 1)
        raise InputError(
            f"The label {strays[0]} holds {first_few(unknown, 5)}, which is none of the "
            f"{len(values)} classes.{more} {advice(present, len(values))}"
        )
    table = np.full(max(255, *listed) + 1, IGNORED, np.uint8)
    for index, own in enumerate(values):
        table[own] = index
    return table


def advice(present: Sequence[int], count: int | None = None) -> str:
    labelled = [value for value in present if value != IGNORED]
    for candidates in (present, labelled):
        if len(candidates) == count or (count is None and len(candidates) <= 12):
            return f"If the classes are stored as {list(candidates)}, set `values` so {IN_EACH}."
    return (
        f"The labels hold {len(present)} values in all. Name each class in `metainfo.classes`, and "
        "list unlabelled values in the dataset's `ignore`. If the labels were resized or saved as "
        "JPEG before, export them again without smoothing."
    )
