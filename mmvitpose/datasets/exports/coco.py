"""COCO keypoints, as CVAT, Roboflow and COCO Annotator write them."""

import math
from collections import Counter
from pathlib import Path
from typing import Any

from mmvitpose.datasets.coco_files import read_json
from mmvitpose.datasets.exports.labels import (
    Export,
    Instance,
    Picture,
    Skeleton,
    numbered,
    point,
    reading,
)
from mmvitpose.datasets.tables import numbers
from mmvitpose.errors import InputError, first_few


def read_coco(path: Path, export: Export) -> None:
    coco, pictures = read_json(str(path)), {}
    for image in coco["images"]:
        if (key := str(image["id"])) in pictures:
            raise InputError(f"{path} gives the id {key} to two images. Make the ids unique.")
        size = numbers([image.get("width") or 0, image.get("height") or 0])
        video = None if image.get("video_id") is None else str(image["video_id"])
        stated = (int(size[0]), int(size[1])) if all(size) else None
        pictures[key] = Picture(str(image["file_name"]), path, [], stated, video=video)
    categories = {str(own["id"]): own for own in coco.get("categories") or []}
    labels = coco.get("annotations") or []
    ids = Counter(str(label["id"]) for label in labels if "id" in label)
    if twice := [own for own, count in ids.items() if count > 1]:
        export.remarks.append(f"{path} repeats the annotation id {first_few(twice)}; all are used")

    for index, label in enumerate(labels):
        where = f"{path}: annotations[{index}]"
        with reading(where, "COCO"):
            if label.get("iscrowd") or not label.get("keypoints"):
                export.left_out["crowds" if label.get("iscrowd") else "boxes without a point"] += 1
            elif (picture := pictures.get(str(label["image_id"]))) is None:
                export.left_out["annotations of images that are not listed"] += 1
            else:
                category = categories.get(key := str(label.get("category_id")), dict(name=key))
                picture.instances.append(_instance(label, category, export, where))
    export.pictures += pictures.values()


def _skeleton(category: dict[str, Any], values: list[Any]) -> Skeleton:
    names = [str(name) for name in category.get("keypoints") or numbered(len(values) // 3)]
    links = [list(map(int, link)) for link in category.get("skeleton") or []]
    first = int(not any(0 in link for link in links))  # COCO's count from 1, and some tools' from 0
    known = [link for link in links if len(link) == 2 and max(link) - first < len(names)]
    return Skeleton(names, [[names[end - first] for end in link] for link in known])


def _instance(
    label: dict[str, Any], category: dict[str, Any], export: Export, where: str
) -> Instance:
    name, values = str(category["name"]), label["keypoints"]
    if isinstance(values[0], list):
        values = [value for own in values for value in own]
    if name not in export.skeletons:
        export.skeletons[name] = _skeleton(category, values)
    names = [str(own) for own in category.get("keypoints") or export.skeletons[name].names]
    if len(values) not in (2 * len(names), 3 * len(names)):
        raise InputError(
            f"{where} has {len(values)} keypoint values, and its category `{name}` has "
            f"{len(names)} keypoints, of two or three values each."
        )
    step, points = len(values) // len(names), {}
    for index, keypoint in enumerate(names):
        x, y, *flag = (
            0 if own in (None, "") or own != own else own for own in values[step * index :][:step]
        )
        place = point(x, y)
        if (numbers(flag)[0] > 0 and any(place)) if flag else max(place) > 0:
            points[keypoint] = place
    left, top, width, height = numbers(label.get("bbox") or [0] * 4)
    box = (left, top, left + width, top + height) if min(width, height) > 0 else None
    area = label.get("area")
    return Instance(
        name, points, box, area if isinstance(area, int | float) and 0 < area < math.inf else None
    )
