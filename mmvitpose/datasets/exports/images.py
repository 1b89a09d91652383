"""Find each picture's image. The labels' own paths are often another machine's."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import takewhile
from operator import eq
from pathlib import Path
from typing import NamedTuple

from mmvitpose.datasets.exports.labels import Picture, split_named
from mmvitpose.datasets.unlabelled import find_images
from mmvitpose.errors import InputError, first_few

Parts = tuple[str, ...]


class Rank(NamedTuple):
    length: int  # of the paths' common end
    in_split: int  # 1 in a folder of the picture's split, and -1 in another's
    near: int  # folders shared with the labels
    same_suffix: bool


Match = tuple[Picture, Rank, list[str]]


def _parts(name: str) -> tuple[Parts, str]:
    """From the stem back to the first folder; and the suffix."""
    rest, suffix = os.path.splitext(unicodedata.normalize("NFC", name).lower())
    parts = reversed(re.split(r"[\\/]", rest))
    return tuple(own for own in parts if own not in ("", ".", "..")) or ("",), suffix


def _shared(one: Sequence[str], other: Sequence[str]) -> int:
    """How many parts they begin with alike."""
    return sum(takewhile(bool, map(eq, one, other)))


class _Images:
    """The images under a folder, by the ends of their paths."""

    def __init__(self, folder: str) -> None:
        self.folder = folder
        self.by_ending: dict[Parts, list[str]] = defaultdict(list)
        for path in find_images(folder):
            parts, _ = _parts(os.path.abspath(path))
            for length in range(1, len(parts) + 1):
                self.by_ending[parts[:length]].append(path)
        self.uploaded = {own[0].replace(" ", "_"): own[0] for own in self.by_ending}

    def best(self, picture: Picture) -> tuple[Rank, list[str]]:
        """The files whose paths end most like the picture's, and then lie nearest to its labels."""
        wanted, suffix = _parts(picture.name)
        if wanted[:1] not in self.by_ending:  # Label Studio renames what is uploaded
            stem = re.sub(r"^[0-9a-f]{8}-", "", wanted[0])
            wanted = (self.uploaded.get(stem, stem), *wanted[1:])
        length = sum(wanted[: end + 1] in self.by_ending for end in range(len(wanted)))
        paths = self.by_ending.get(wanted[:length], [])
        if len(paths) > 1:  # as when each video's folder holds its frames and their labels
            beside = (*wanted[:length], *_parts(os.path.abspath(picture.source))[0][length:])
            paths = self.by_ending.get(beside, paths)
        ranked, source = defaultdict(list), picture.source.absolute().parts
        for path in paths:
            split = split_named(Path(os.path.relpath(path, self.folder)).parts[:-1])
            in_split = 0 if None in (split, picture.split) else 1 if split == picture.split else -1
            near = _shared(Path(path).absolute().parts, source)
            ranked[Rank(length, in_split, near, path.lower().endswith(suffix))].append(path)
        return max(ranked.items(), default=(Rank(0, 0, 0, False), []))


def _trusted(found: list[Match]) -> Iterator[Match]:
    """A name alone is not enough where others match better: every video has its img001."""
    least = min(2, max((rank.length for _, rank, _ in found), default=0))
    usual: dict[tuple, tuple[int, int]] = {}
    for picture, rank, _ in found:
        key, own = (picture.source.parent, picture.split), (rank.in_split, rank.near)
        usual[key] = max(own, usual.get(key, own))
    for picture, rank, paths in found:
        is_beside = len(paths) == 1 and Path(paths[0]).parent == picture.source.parent
        is_usual = (rank.in_split, rank.near) == usual[picture.source.parent, picture.split]
        is_long = rank.length >= min(least, len(_parts(picture.name)[0]))
        if is_beside or rank.length > 1 or (is_long and is_usual):
            yield picture, rank, paths


def locate(pictures: list[Picture], folder: str) -> list[Picture]:
    """Set each picture's `path` to an image under `folder`. Returns those that have none."""
    images, claims = _Images(folder), defaultdict(list)
    found = [(picture, *images.best(picture)) for picture in pictures]
    for picture, rank, paths in _trusted([own for own in found if own[2]]):
        if len(paths) > 1:
            raise InputError(
                f"{picture.name} in {picture.source} could be {' or '.join(paths[:2])}. Name the "
                "folder with the labelled images, as `--images` or the dataset's `data_prefix.img`."
            )
        claims[paths[0]].append((rank, picture))
    best = {path: max(rank for rank, _ in own) for path, own in claims.items()}
    # Two splits that use one name for different images cannot share a folder.
    rivals = {
        picture.split
        for path, own in claims.items()
        for rank, picture in own
        if rank.in_split < 0 and rank < best[path]
    }
    for path, own in claims.items():
        winners = [
            each
            for rank, each in own
            if rank == best[path] and not (rank.in_split < 0 and each.split in rivals)
        ]
        if len(names := {_parts(each.name): each.name for each in winners}) > 1:
            raise InputError(
                f"{path} could be any of {first_few([*names.values()])}. Restore their folders."
            )
        for picture in winners:
            picture.path = path
    return [picture for picture in pictures if not picture.path]
