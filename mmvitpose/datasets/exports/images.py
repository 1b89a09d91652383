"""Find each picture's image. The labels' own paths are often another machine's."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from itertools import takewhile
from operator import eq
from pathlib import Path

from mmvitpose.datasets.exports.labels import Picture, split_named
from mmvitpose.datasets.unlabelled import find_images
from mmvitpose.errors import InputError, first_few

Rank = tuple[int, ...]


def _parts(name: str) -> list[str]:
    """From the stem back to the first folder, and then the suffix."""
    rest, suffix = os.path.splitext(unicodedata.normalize("NFC", name).lower())
    return [own for own in reversed(re.split(r"[\\/]", rest)) if own not in ("", ".", "..")] + [
        suffix
    ]


def _shared(one: Sequence[str], other: Sequence[str]) -> int:
    """How many parts they begin with alike."""
    return sum(takewhile(bool, map(eq, one, other)))


def _best(
    picture: Picture, folder: str, index: dict[str, list[tuple[str, list[str]]]]
) -> tuple[Rank, list[str]]:
    """The files whose paths end most like the picture's, and then lie nearest to its labels."""
    *wanted, suffix = _parts(picture.name)
    if wanted and wanted[0] not in index:  # Label Studio puts a code before an uploaded file's name
        wanted[0] = re.sub(r"^[0-9a-f]{8}-", "", wanted[0])
    ranked = defaultdict(list)
    for path, parts in index.get(wanted[0], ()) if wanted else ():
        split = split_named(Path(os.path.relpath(path, folder)).parts[:-1])
        in_split = 0 if None in (split, picture.split) else 1 if split == picture.split else -1
        near = _shared(Path(path).absolute().parts, picture.source.absolute().parts)
        ranked[_shared(parts, wanted), in_split, near, parts[-1] == suffix].append(path)
    return max(ranked.items(), default=((0,), []))


def locate(pictures: list[Picture], folder: str) -> list[Picture]:
    """Set each picture's `path` to an image under `folder`. Returns those that have none."""
    index = defaultdict(list)
    for path in find_images(folder):
        parts = _parts(os.path.abspath(path))
        index[parts[0]].append((path, parts))
    found = [(picture, *_best(picture, folder, index)) for picture in pictures]
    # Where folders match, a name alone is not enough: every video has its img001.
    least = min(2, max((rank[0] for _, rank, _ in found), default=0))
    claims: dict[str, list[tuple[Rank, Picture]]] = defaultdict(list)
    for picture, rank, paths in found:
        is_beside = len(paths) == 1 and Path(paths[0]).parent == picture.source.parent
        if not paths or not (is_beside or rank[0] >= min(least, len(_parts(picture.name)) - 1)):
            continue
        if len(paths) > 1:
            raise InputError(
                f"{picture.name} in {picture.source} could be {' or '.join(paths[:2])}. Name the "
                "folder with the labelled images, as `--images` or the dataset's `data_prefix.img`."
            )
        claims[paths[0]].append((rank, picture))
    for path, own in claims.items():
        winners = [picture for rank, picture in own if rank == max(rank for rank, _ in own)]
        if len(names := list(dict.fromkeys(tuple(_parts(each.name)) for each in winners))) > 1:
            rivals = first_few([each.name for each in winners], len(names))
            raise InputError(f"{path} could be any of {rivals}. Put the images into those folders.")
        for picture in winners:
            picture.path = path
    return [picture for picture in pictures if not picture.path]
