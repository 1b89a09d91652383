"""CVAT for images 1.1: skeletons, or points and boxes."""

import re
from pathlib import Path
from xml.etree import ElementTree

from mmvitpose.datasets.exports.labels import (
    Export,
    Instance,
    Picture,
    Point,
    Skeleton,
    point,
    reading,
    split_named,
)
from mmvitpose.datasets.exports.loose import Shape, assemble
from mmvitpose.datasets.tables import numbers
from mmvitpose.errors import InputError

Element = ElementTree.Element


def read_cvat(path: Path, export: Export) -> None:
    root = ElementTree.parse(path).getroot()
    if root.find("track") is not None:
        raise InputError(f"{path} is `CVAT for video`. Export the task as `CVAT for images`.")
    labels = root.findall("meta/*/labels/label")
    for label in labels:
        name = label.findtext("name", "")
        if parts := [own.findtext("name", "") for own in labels if own.findtext("parent") == name]:
            export.skeletons[name] = Skeleton(parts, _links(label.findtext("svg", "")))
    for image in root.iterfind("image"):
        with reading(where := f"{path}, image {image.get('name')}", "CVAT's XML"):
            size = int(image.attrib["width"]), int(image.attrib["height"])
            picture = Picture(image.attrib["name"], path, _instances(image, where, export), size)
        picture.split = split_named([image.get("subset", "")])
        export.pictures.append(picture)


def _links(svg: str) -> list[list[str]]:
    tags = [dict(re.findall(r'data-([\w-]+)="([^"]*)"', tag)) for tag in svg.split("<")]
    names = {own.get("node-id"): own["label-name"] for own in tags if "label-name" in own}
    ends = [(own["node-from"], own.get("node-to")) for own in tags if "node-from" in own]
    return [[names[end] for end in pair] for pair in ends if names.keys() >= set(pair)]


def _places(shape: Element) -> list[Point]:
    if shape.get("outside") == "1":
        return []
    return [point(*own.split(",")) for own in shape.attrib["points"].split(";")]


def _group(shape: Element) -> str | None:
    return None if shape.get("group_id") == "0" else shape.get("group_id")


def _instances(image: Element, where: str, export: Export) -> list[Instance]:
    points, boxes = [], []
    for index, shape in enumerate(image):
        label, group = shape.get("label", ""), _group(shape)
        if shape.tag == "box":
            corners = numbers(shape.attrib[own] for own in ("xtl", "ytl", "xbr", "ybr"))
            boxes.append(Shape(label, tuple(corners), group))
        elif shape.tag == "skeleton":
            parts = [(own.attrib["label"], _places(own)) for own in shape.iterfind("points")]
            owner = group or (index,)
            points += [Shape(name, places[0], owner, label) for name, places in parts if places]
        elif shape.tag == "points":
            points += [Shape(label, place, group) for place in _places(shape)]
        elif shape.tag != "tag":
            export.left_out["shapes that are no points or boxes"] += 1
    return assemble(points, boxes, where, export)
