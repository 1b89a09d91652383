"""Read COCO annotations and detector boxes, and name the entry that is wrong."""

import json
import math
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from mmvitpose.errors import InputError
from mmvitpose.limits import MAX_LABEL_VALUE, check_label_size

Entry = dict[str, Any]
WHOLE_BODY_FIELDS = ("keypoints", "foot_kpts", "face_kpts", "lefthand_kpts", "righthand_kpts")
AREA_PER_BOX = 0.53  # the share of its box that a person covers, as mmpose assumes


def read_json(path: str) -> Any:
    check_label_size(path)
    try:
        return json.loads(Path(path).read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}.") from error


def read_annotations(path: str, num_keypoints: int) -> Entry:
    """The file's content, checked, with the fields that labelling tools leave out filled in."""
    coco = read_boxes(path)
    for index, label in enumerate(coco["annotations"]):
        _complete_label(f"{path}: annotations[{index}] (id {label['id']})", label, num_keypoints)
    return coco


def read_boxes(path: str) -> Entry:
    """The file's content, with its images, boxes and categories checked."""
    return check_boxes(path, read_json(path))


def check_boxes(path: str, coco: Any) -> Entry:
    if not isinstance(coco, dict) or not isinstance(coco.get("images"), list):
        raise InputError(f"{path} is not a COCO annotation file: it has no list of `images`.")
    images = _by_id(path, "images", coco["images"], ("file_name", "width", "height"))
    for index, image in enumerate(coco["images"]):
        if not isinstance(image["file_name"], str) or not _numbers(
            [image["width"], image["height"]]
        ):
            raise InputError(
                f"{path}: images[{index}] needs text in `file_name`, and numbers in "
                "`width` and `height`."
            )

    labels = coco.setdefault("annotations", [])  # test splits have none
    _by_id(path, "annotations", labels, ("image_id", "category_id", "bbox"))
    for index, label in enumerate(labels):
        _check_box(f"{path}: annotations[{index}] (id {label['id']})", label, images)

    categories = _by_id(path, "categories", coco.setdefault("categories", []), ())
    for unlisted in {label["category_id"] for label in labels} - categories.keys():
        coco["categories"].append({"id": unlisted, "name": str(unlisted)})
    return coco


def read_detections(path: str, coco: Entry) -> list[Entry]:
    """A detector's boxes in COCO's result format, for the categories that have keypoints."""
    boxes = check_results(path, read_json(path), {image["id"] for image in coco["images"]})
    wanted = {label["category_id"] for label in coco["annotations"] if label["num_keypoints"]}
    wanted = wanted or {category["id"] for category in coco["categories"]}
    boxes = [box for box in boxes if box["category_id"] in wanted]
    if not boxes:
        raise InputError(f"{path} has no box whose `category_id` is one of {sorted(wanted)}.")
    return boxes


def check_results(path: str, boxes: Any, image_ids: set[Any] | None = None) -> list[Entry]:
    if not isinstance(boxes, list):
        raise InputError(f"{path} is not a list of boxes in COCO's result format.")
    for index, box in enumerate(boxes):
        where = f"{path}: box {index}"
        _require(where, box, ("image_id", "category_id", "bbox", "score"))
        _check_box(where, box, [box["image_id"]] if image_ids is None else image_ids)
        if not _numbers([box["score"]]):
            raise InputError(f"{where}: `score` must be a number.")
    return boxes


def _require(where: str, entry: Any, fields: Iterable[str]) -> None:
    for field in fields:
        if not isinstance(entry, dict) or entry.get(field) is None:
            raise InputError(f"{where} has no `{field}`.")
        if field.endswith("id") and not isinstance(entry[field], int | float | str):
            raise InputError(f"{where}: `{field}` must be a number.")


def _by_id(path: str, section: str, entries: Any, fields: Iterable[str]) -> dict[Any, Entry]:
    if not isinstance(entries, list):
        raise InputError(f"{path}: `{section}` must be a list.")
    found: dict[Any, Entry] = {}
    for index, entry in enumerate(entries):
        _require(f"{path}: {section}[{index}]", entry, ("id", *fields))
        if found.setdefault(entry["id"], entry) is not entry:
            raise InputError(f"{path}: {section}[{index}] repeats the id {entry['id']!r}.")
    return found


def _numbers(values: Any) -> bool:
    try:
        return isinstance(values, list) and math.hypot(*values) < MAX_LABEL_VALUE
    except (TypeError, OverflowError):
        return False


def _check_box(where: str, entry: Entry, image_ids: Any) -> None:
    if entry["image_id"] not in image_ids:
        raise InputError(
            f"{where} is on image {entry['image_id']!r}, which the annotation file does not list."
        )
    if not _numbers(entry["bbox"]) or len(entry["bbox"]) != 4:
        raise InputError(f"{where}: `bbox` must be four numbers: x, y, width and height.")


def _complete_label(where: str, label: Entry, num_keypoints: int) -> None:
    if not label.get("keypoints"):  # a box that nobody labelled
        label["keypoints"] = [0] * 3 * num_keypoints
    # A WholeBody file also serves a model of the body alone.
    is_whole = isinstance(label["keypoints"], list) and len(label["keypoints"]) == 3 * num_keypoints
    parts = [label.get(field, []) for field in WHOLE_BODY_FIELDS[: 1 if is_whole else None]]
    if not all(map(_numbers, parts)):
        raise InputError(f"{where}: `keypoints` must be a flat list of finite numbers.")
    if (count := sum(map(len, parts))) != 3 * num_keypoints:
        raise InputError(
            f"{where} has {count} keypoint values, but the dataset's {num_keypoints} keypoints "
            f"need {3 * num_keypoints} (x, y, visibility). For another skeleton, set the "
            "dataset's `metainfo`."
        )
    label["num_keypoints"] = sum(flag > 0 for flag in label["keypoints"][2::3])
    label.setdefault("iscrowd", 0)
    label.setdefault("segmentation", None)
    if not _numbers([label.get("area")]) or label["area"] <= 0:
        label["area"] = AREA_PER_BOX * label["bbox"][2] * label["bbox"][3]
