"""A validation split that stays the same from run to run, and as the data grows."""

import hashlib
import os
import re
from collections.abc import Iterable

from mmvitpose.errors import InputError


def _lot(name: str) -> float:
    """From 0 to 1."""
    return int.from_bytes(hashlib.sha256(os.fsencode(name)).digest()[:4]) / 2**32


def held_names(names: Iterable[str], share: float, least: int = 1) -> set[str]:
    """About `share` of the names. The name alone decides, unless that gives fewer than `least`."""
    if not 0 <= share < 1:
        raise InputError(f"`held_out` is a share below 1, not {share}.")
    lots = sorted((_lot(name), name) for name in set(names))
    count = max(least, sum(lot < share for lot, _ in lots)) if share else 0
    return {name for _, name in lots[:count]}


def held_groups(names: Iterable[str], share: float) -> set[str]:
    """`held_names`, but of a few videos or images, chance may not take more than half."""
    if not share:  # the usual case, in which a million frames' names need no hashing
        return set()
    unique = set(names)
    if len(unique) < 2:
        raise InputError("One image cannot be split into training and validation. Label more.")
    return set(sorted(held_names(unique, share), key=_lot)[: len(unique) // 2])


def original_name(name: str) -> str:
    """Roboflow saves each augmented copy of an image under its name and a hash."""
    return re.sub(r"\.rf\.[0-9a-zA-Z]+(\.\w+)?$", "", name)
