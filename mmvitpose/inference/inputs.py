"""From what a user names to photos and videos, and from those to frames."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain, count
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from mmvitpose.datasets.unlabelled import SUFFIXES, find_files
from mmvitpose.datasets.video_files import VIDEO_SUFFIXES, probe, read_timed_video
from mmvitpose.errors import InputError
from mmvitpose.inference.crops import Photo, as_pixels
from mmvitpose.inference.prediction import Prediction

Inputs = Photo | Iterable[Photo]
RESULTS, PICTURES, MASKS = "predictions.jsonl", "drawn", "masks"  # in a folder of results

# Some of these cannot be decoded. They are then named as failures, and not passed over.
_PHOTO_SUFFIXES = (*SUFFIXES, ".avif", ".heic", ".heif", ".jfif", ".pgm", ".ppm")
_FILM_SUFFIXES = (*VIDEO_SUFFIXES, ".gif")
_VIDEO_NUMBERS = count()


@dataclass
class Source:
    """One photo or one video."""

    path: str
    name: str  # below the folder in which it was found
    read: Callable[[], Iterable[tuple[Photo, float | None]]]  # each frame, with its second
    rate: float | None = None  # of a video
    length: int = 1  # in frames, as far as that is known
    files: Sequence[str] = field(default_factory=list)

    def frames(self) -> Iterator[Prediction]:
        """A failure is the last of them."""
        video = next(_VIDEO_NUMBERS)
        try:
            for number, (photo, second) in enumerate(self.read()):
                found = Prediction(self.path, as_pixels(photo))
                yield replace(found, frame=number, time=second, video=video) if self.rate else found
        except InputError as error:
            yield Prediction.failed(self.path, error)


def find_sources(inputs: Inputs, rate: float | None = None) -> Iterator[Source]:
    """With a `rate`, a folder's photos are one video, and so are photos or arrays in a row."""
    if rate is not None and not (isinstance(rate, Real) and 0 < rate < 10_000):
        raise InputError(f"`fps` must be a number of frames a second, not {rate!r}.")
    is_one = isinstance(inputs, str | Path) or getattr(inputs, "ndim", 4) < 4
    listed: Any = inputs if np.iterable(inputs) and not is_one else [inputs]
    given, row = iter(listed), list[str]()
    for number, item in enumerate(given):
        path = os.path.expanduser(item) if isinstance(item, str | Path) else None
        if rate and path and not (os.path.isdir(path) or _is_video(path)):
            row.append(path)
        elif path and os.path.isdir(path):
            yield from _in_folder(path, rate)
        elif path is not None:
            yield _file(path, os.path.basename(path))
        elif rate:  # lazily, because a camera's frames have no end
            yield _sequence("frames", "frames", map(_own_copy, chain([item], given)), rate)
            break
        else:
            yield _photo(f"array-{number}", f"array-{number}", _own_copy(item))
    if rate and row:
        yield _sequence("frames", "frames", sorted(row, key=_counted), rate)


def _own_copy(photo: Any) -> Any:
    """A camera's reader may fill the same array again while earlier frames still wait."""
    return photo.copy() if isinstance(photo, np.ndarray) else photo


def _in_folder(folder: str, rate: float | None) -> Iterator[Source]:
    found = sorted(find_files(folder, _PHOTO_SUFFIXES + _FILM_SUFFIXES), key=_counted)
    if not (paths := [path for path in found if not _is_a_result(path, folder)]):
        yield _failing(folder, InputError(f"{folder} holds no image or video."))
    sequences: dict[str, list[str]] = {}
    for path in paths:
        if rate and not _is_video(path):
            sequences.setdefault(os.path.dirname(path), []).append(path)
        else:
            yield _file(path, os.path.relpath(path, folder))
    for parent, files in sequences.items():
        name = os.path.normpath(Path(Path(folder).resolve().name, os.path.relpath(parent, folder)))
        yield _sequence(parent, f"{name}.mp4", files, rate or 0)


def _is_a_result(path: str, folder: str) -> bool:
    """Whether an earlier run drew it, below `folder`."""
    return any(
        own.name in (PICTURES, MASKS) and Path(folder, own.parent, RESULTS).exists()
        for own in Path(os.path.relpath(path, folder)).parents
    )


def _counted(path: str) -> list[Any]:
    """So that frame 2 comes before frame 10."""
    return [int(own) if index % 2 else own for index, own in enumerate(re.split(r"(\d+)", path))]


def _is_video(path: str) -> bool:
    return path.lower().endswith(_FILM_SUFFIXES)


def _file(path: str, name: str) -> Source:
    if not os.path.isfile(path):
        return _failing(path, InputError(f"{path} does not exist, or is not a file or a folder."))
    if not _is_video(path):
        return _photo(path, name, path)
    source = Source(path, name, lambda: read_timed_video(path), rate=25, files=[path])
    with suppress(InputError):  # reading it raises the same
        source.rate, seconds, _ = probe(path)
        source.length = max(1, round(source.rate * seconds))
    return source


def _photo(path: str, name: str, photo: Photo) -> Source:
    return Source(path, name, lambda: [(photo, None)], files=[path] * isinstance(photo, str))


def _sequence(path: str, name: str, photos: Iterable[Photo], rate: float) -> Source:
    files = photos if isinstance(photos, list) else []
    timed = ((own, number / rate) for number, own in enumerate(photos))
    return Source(path, name, lambda: timed, rate, len(files) or 1, files)


def _failing(path: str, error: InputError) -> Source:
    def read() -> Any:
        raise error

    return Source(path, os.path.basename(path), read, length=0)
