"""What every reader returns."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mmvitpose.datasets.tables import numbers
from mmvitpose.errors import InputError

Point = tuple[float, float]
Corners = tuple[float, ...]  # left, top, right and bottom

_SPLITS = dict(train="train", training="train", test="test", testing="test")
_SPLITS |= dict.fromkeys(("val", "valid", "validation"), "val")


@dataclass
class Instance:
    category: str
    points: dict[str, Point]  # the labelled ones, seen or hidden
    box: Corners | None = None
    area: float | None = None


@dataclass
class Picture:
    name: str  # of the image, as the labels give it
    source: Path  # the file that they are in
    instances: list[Instance]
    size: tuple[int, int] | None = None  # the width and height that it was labelled at
    in_shares: bool = False  # whether coordinates run from 0 to 1
    split: str | None = None
    video: str | None = None
    path: str = ""  # where the image really is
    upright: bool = True

    def __post_init__(self) -> None:
        if not isinstance(self.name, str):
            raise TypeError(f"an image's name is text, not {self.name!r}")


@dataclass
class Skeleton:
    names: list[str]
    links: list[list[str]] = field(default_factory=list)
    flip_pairs: list[list[str]] | None = None


@dataclass
class Export:
    pictures: list[Picture] = field(default_factory=list)
    skeletons: dict[str, Skeleton] = field(default_factory=dict)  # by category, where stated
    left_out: Counter[str] = field(default_factory=Counter)  # how many of what
    remarks: list[str] = field(default_factory=list)


def split_named(parts: Iterable[str]) -> str | None:
    """The last split named on a path: by any word of a file's name, or by a folder's only one."""
    for part in reversed(list(parts)):
        words = re.findall("[a-z]+", part.lower())
        is_file = part.lower().endswith((".json", ".xml"))
        if (is_file or len(words) == 1) and (
            found := {_SPLITS[own] for own in words if own in _SPLITS}
        ):
            return found.pop() if len(found) == 1 else None
    return None


def point(x: Any, y: Any) -> Point:
    first, second = numbers([x, y])
    return first, second


def numbered(count: int) -> list[str]:
    return [f"point {index}" for index in range(count)]


@contextmanager
def reading(where: object, kind: str) -> Iterator[None]:
    """Turn what a malformed entry raises into a message that names it."""
    try:
        yield
    except InputError:
        raise
    except KeyError as error:
        raise InputError(f"{where} lacks {error}, which {kind} needs.") from error
    except (AttributeError, IndexError, OSError, SyntaxError, TypeError, ValueError) as error:
        raise InputError(f"Cannot read {where} as {kind}: {error}.") from error
