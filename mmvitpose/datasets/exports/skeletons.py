"""From names to a skeleton: which one an export has, what mirrors what, and mmpose's form of it."""

import colorsys
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from mmpose.datasets.datasets.utils import parse_pose_metainfo

from mmvitpose.datasets.exports.labels import Export, Skeleton
from mmvitpose.errors import InputError, first_few, suggestion
from mmvitpose.limits import check_keypoint_limit

DEFAULT_SIGMA = 0.05
_PARTS = ("hand", "foot", "paw", "ear", "eye", "arm", "leg", "hip", "knee", "wing")
_SIDES = dict(left="left", l="left", right="right", r="right")


def skeletons_by_categories(export: Export) -> dict[tuple[str, ...], Skeleton]:
    """Categories with the same keypoints share one. Unstated ones are gathered from the labels."""
    seen: dict[str, dict[str, None]] = {}
    for instance in (own for picture in export.pictures for own in picture.instances if own.points):
        seen.setdefault(instance.category, {}).update(dict.fromkeys(instance.points))
    groups: dict[tuple[str, ...], Skeleton] = {}
    for category, names in seen.items():
        stated = export.skeletons.get(category)
        check_keypoint_limit(f"The category `{category}`", len(stated.names if stated else names))
        own, categories = stated or Skeleton(list(names)), (category,)
        for others, other in list(groups.items()):
            shared = set(own.names) & set(other.names)
            if shared and (not stated or set(own.names) == set(other.names)):
                own = Skeleton(
                    list(dict.fromkeys(other.names + own.names)), other.links, other.flip_pairs
                )
                categories = (*others, *categories)  # type: ignore[assignment]
                del groups[others]
        groups[categories] = own
    return groups


def _side(name: str) -> tuple[str | None, str]:
    """The side that a name states, and the name without it."""
    words = re.findall(
        r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", name).lower()
    )
    if words and (glued := re.fullmatch(r"(left|right)(\w{3,})", words[0])):
        words[:1] = glued.groups()
    sides = [word for word in words if word in _SIDES]
    rest = " ".join(word for word in words if word not in _SIDES)
    return (_SIDES[sides[0]], rest) if len(sides) == 1 else (None, " ".join(words))


def pairs_from_names(names: Sequence[str]) -> list[list[str]] | None:
    """None unless every side has its partner, and no other names look like an unnamed pair."""
    sides = {name: _side(name) for name in names}
    left, right = (
        {rest: name for name, (own, rest) in sides.items() if own == side}
        for side in ("left", "right")
    )
    plain = [rest for own, rest in sides.values() if own is None]
    # As in ear1 and ear2, or pawLF and pawRF.
    alike = Counter(re.sub(r"\d+|\b[ab]\b", "#", rest).replace("l", "r") for rest in plain)
    is_clear = left.keys() == right.keys() and 2 * len(left) + len(plain) == len(names)
    unread = "left|right|^[lr](" + "|".join(map(re.escape, [*left, *_PARTS])) + ")"
    is_clear &= not any(re.search(unread, rest) for rest in plain)
    if not (left and is_clear) or any(count > 1 for count in alike.values()):
        return None
    return [[name, right[rest]] for rest, name in left.items()]


def pose_metainfo(
    keypoints: Sequence[str],
    skeleton: Sequence[Sequence[str]] = (),
    flip_pairs: Sequence[Sequence[str]] | None = None,
    sigmas: float | Sequence[float] = DEFAULT_SIGMA,
) -> dict[str, Any]:
    """mmpose's parsed metainfo. Where `flip_pairs` is None, so is `flip_indices`."""
    check_keypoint_limit("`metainfo.keypoints`", len(names := list(keypoints)))
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"Two keypoints are named `{twice[0]}`. Give each a name of its own.")
    for key, pairs in (("skeleton", skeleton), ("flip_pairs", flip_pairs or ())):
        for pair in pairs:
            if isinstance(pair, str) or len(pair) != 2:
                raise InputError(f"`metainfo.{key}` is a list of pairs of names, and has {pair!r}.")
            for name in set(pair) - set(names):
                raise InputError(
                    f"`metainfo.{key}` has `{name}`, which is no keypoint."
                    + suggestion(str(name), names)
                )
    swaps = {one: other for pair in flip_pairs or () for one, other in (pair, pair[::-1])}
    if len(swaps) != 2 * len(flip_pairs or ()):
        raise InputError(
            f"A keypoint is twice in `metainfo.flip_pairs`: {first_few(flip_pairs or ())}."
        )
    if np.shape(sigmas) not in ((), (len(names),)) or np.min(sigmas) <= 0:
        raise InputError("`metainfo.sigmas` is one number above 0, or one for each keypoint.")
    colours = [
        [round(255 * own) for own in colorsys.hsv_to_rgb(0.618 * n % 1, 0.9, 1)]
        for n in range(len(names))
    ]
    parsed = parse_pose_metainfo(
        dict(
            dataset_name="own",
            keypoint_info={
                n: dict(name=own, swap=swaps.get(own, ""), color=colours[n])
                for n, own in enumerate(names)
            },
            skeleton_info={n: dict(link=tuple(pair)) for n, pair in enumerate(skeleton)},
            joint_weights=[1.0] * len(names),
            sigmas=np.broadcast_to(sigmas, len(names)),
        )
    )
    return parsed | (dict(flip_indices=None) if flip_pairs is None else {})
