"""From what a user names to photos and videos, and from those to frames."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from mmvitpose.datasets.unlabelled import SUFFIXES, find_files
from mmvitpose.datasets.video_files import VIDEO_SUFFIXES, probe, read_timed_video
from mmvitpose.errors import InputError
from mmvitpose.inference.crops import Photo, as_pixels
from mmvitpose.inference.prediction import Prediction

Inputs = Photo | Iterable[Photo]

# Some of these cannot be decoded. They are then named as failures, and not passed over.
_PHOTO_SUFFIXES = (*SUFFIXES, ".avif", ".gif", ".heic", ".heif", ".jfif", ".pgm", ".ppm")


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
        try:
            for number, (photo, second) in enumerate(self.read()):
                yield Prediction(self.path, as_pixels(photo), number if self.rate else None, second)
        except InputError as error:
            yield Prediction.failed(self.path, error)


def find_sources(
    inputs: Inputs, rate: float | None = None, leaving_out: Sequence[Path] = ()
) -> Iterator[Source]:
    """With a `rate`, the photos in each folder, and all the arrays, are one video."""
    if rate is not None and not 0 < rate < 10_000:
        raise InputError(f"`fps` must be a number of frames a second, not {rate}.")
    is_one = isinstance(inputs, str | Path) or getattr(inputs, "ndim", 4) < 4
    listed: Any = [inputs] if is_one else inputs
    given = iter(listed)
    for number, item in enumerate(given):
        if not isinstance(item, str | Path) and rate:
            yield _sequence("frames", "frames", _copies(item, given), rate)
        elif not isinstance(item, str | Path):
            yield _photo(f"array-{number}", f"array-{number}", np.array(item))
        elif os.path.isdir(path := os.path.expanduser(item)):
            yield from _in_folder(path, rate, leaving_out)
        else:
            yield _file(path, os.path.basename(path))


def _copies(first: Any, rest: Iterator[Any]) -> Iterator[Any]:
    """A camera's reader may fill the same array again while earlier frames still wait."""
    yield np.array(first)
    yield from map(np.array, rest)


def _in_folder(folder: str, rate: float | None, leaving_out: Sequence[Path]) -> Iterator[Source]:
    root = Path(folder).resolve()
    skipped = [own.resolve() for own in leaving_out if not root.is_relative_to(own.resolve())]
    paths = [
        path
        for path in sorted(find_files(folder, _PHOTO_SUFFIXES + VIDEO_SUFFIXES), key=_counted)
        if not any(map((root / os.path.relpath(path, folder)).is_relative_to, skipped))
    ]
    if not paths:
        yield _failing(folder, InputError(f"{folder} holds no image or video."))
    sequences: dict[str, list[str]] = {}
    for path in paths:
        if rate and not _is_video(path):
            sequences.setdefault(os.path.dirname(path), []).append(path)
        else:
            yield _file(path, os.path.relpath(path, folder))
    for parent, files in sequences.items():
        name = os.path.normpath(os.path.join(root.name, os.path.relpath(parent, folder)))
        source = _sequence(parent, f"{name}.mp4", files, rate or 0)
        source.length, source.files = len(files), files
        yield source


def _counted(path: str) -> list[Any]:
    """So that frame 2 comes before frame 10."""
    return [int(own) if index % 2 else own for index, own in enumerate(re.split(r"(\d+)", path))]


def _is_video(path: str) -> bool:
    return path.lower().endswith(VIDEO_SUFFIXES)


def _file(path: str, name: str) -> Source:
    if not os.path.isfile(path):
        return _failing(path, InputError(f"{path} does not exist, or is not a file or a folder."))
    if not _is_video(path):
        return _photo(path, name, path)
    source = Source(path, name, lambda: read_timed_video(path), rate=25, files=[path])
    with suppress(InputError):  # reading it raises the same
        source.rate, seconds = probe(path)
        source.length = max(1, round(source.rate * seconds))
    return source


def _photo(path: str, name: str, photo: Photo) -> Source:
    return Source(path, name, lambda: [(photo, None)], files=[path] * isinstance(photo, str))


def _sequence(path: str, name: str, photos: Iterable[Photo], rate: float) -> Source:
    return Source(path, name, lambda: ((own, n / rate) for n, own in enumerate(photos)), rate)


def _failing(path: str, error: InputError) -> Source:
    def read() -> Any:
        raise error

    return Source(path, os.path.basename(path), read, length=0)
