"""Some tools save each point and box alone. This puts them together."""

from collections import defaultdict
from typing import Any, NamedTuple

from mmvitpose.datasets.exports.labels import Corners, Export, Instance, Point
from mmvitpose.errors import InputError

UNNAMED = "object"


class Shape(NamedTuple):
    label: str
    place: Any  # a `Point`, or a box's `Corners`
    group: Any = None
    category: str | None = None  # of a point that is part of a skeleton


def _holds(box: Corners, point: Point) -> bool:
    return box[0] <= point[0] <= box[2] and box[1] <= point[1] <= box[3]


def assemble(points: list[Shape], boxes: list[Shape], where: str, export: Export) -> list[Instance]:
    """By their groups; else by the box that a point lies in; else all points are one object's."""
    groups = {point.group for point in points} - {None}
    owners = {box.group: index for index, box in enumerate(boxes) if box.group in groups}
    free = [index for index in range(len(boxes)) if index not in owners.values()]
    members: dict[Any, list[Shape]] = defaultdict(list)
    for point in points:
        if point.group is not None:
            members[owners.get(point.group, ("group", point.group))].append(point)
            continue
        around = free if len(free) < 2 else [n for n in free if _holds(boxes[n].place, point.place)]
        if free and len(around) != 1:
            raise InputError(
                f"{where}: the point `{point.label}` lies in {len(around)} boxes, so its object is "
                "unclear. Group each object's points with its box, and export again."
            )
        members[around[0] if around else None].append(point)

    for owner in list(members):
        holding = [
            n
            for n in free
            if 2 * sum(_holds(boxes[n].place, own.place) for own in members[owner])
            > len(members[owner])
        ]
        if owner in free and owner not in holding:  # the only box is of something else
            members[None] = members.pop(owner)
        elif isinstance(owner, tuple) and len(holding) == 1 and holding[0] not in members:
            members[holding[0]] = members.pop(owner)

    instances = []
    for owner, own in members.items():
        labels = [point.label for point in own]
        if twice := next((label for label in labels if labels.count(label) > 1), None):
            raise InputError(
                f"{where}: one object has {labels.count(twice)} points labelled `{twice}`, and "
                "nothing tells them apart. Give each keypoint a label of its own, such as "
                f"`left_{twice}` and `right_{twice}`. If they are on several objects, group each "
                "object's points."
            )
        box = boxes[owner] if isinstance(owner, int) else Shape(UNNAMED, None)
        instances.append(
            Instance(
                own[0].category or box.label, {point.label: point.place for point in own}, box.place
            )
        )
    export.left_out["boxes without a point"] += sum(n not in members for n in range(len(boxes)))
    return instances
