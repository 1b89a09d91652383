"""Label Studio's full JSON export."""

from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

from mmvitpose.datasets.coco_files import read_json
from mmvitpose.datasets.exports.labels import Export, Picture, reading
from mmvitpose.datasets.exports.loose import Shape, assemble
from mmvitpose.datasets.tables import numbers
from mmvitpose.datasets.unlabelled import SUFFIXES
from mmvitpose.errors import InputError


def read_label_studio(path: Path, export: Export) -> None:
    for index, task in enumerate(read_json(str(path))):
        if "data" not in task:
            raise InputError(f"{path} is Label Studio's JSON-MIN. Export the project as JSON.")
        with reading(where := f"{path}, task {task.get('id', index)}", "Label Studio's JSON"):
            done = task.get("annotations") or task.get("completions") or []
            done = [own for own in done if own.get("result") and not own.get("was_cancelled")]
            export.left_out["further annotations of a task"] += len(done[1:])
            # The one marked as the truth, or else the last.
            chosen: Any = max(
                reversed(done), key=lambda own: bool(own.get("ground_truth")), default={}
            )
            export.pictures.append(_picture(task, chosen.get("result", []), path, where, export))


def _image_name(data: dict[str, Any], where: str) -> str:
    for value in map(str, data.values()):
        address = urlsplit(value)
        name = parse_qs(address.query).get("d", [unquote(address.path)])[0]  # `d` for local storage
        if name.lower().endswith(SUFFIXES):
            return name
    raise InputError(f"{where} names no image file.")


def _picture(
    task: dict[str, Any], results: list[Any], path: Path, where: str, export: Export
) -> Picture:
    groups = {own["id"]: own["parentID"] for own in results if own.get("parentID") and "id" in own}
    relations = [(own["from_id"], own["to_id"]) for own in results if own["type"] == "relation"]
    box_ids = {own.get("id") for own in results if own["type"].startswith("rectangle")}
    groups |= {
        one: other for pair in relations for one, other in (pair, pair[::-1]) if other in box_ids
    }
    labels = {own.get("id"): own["value"]["labels"] for own in results if own["type"] == "labels"}
    points, boxes, size = [], [], None
    for result in results:
        kind, value = result["type"], result.get("value", {})
        if not kind.startswith(("keypoint", "rectangle")):
            export.left_out["shapes that are no points or boxes"] += (
                "points" in value or "rle" in value
            )
            continue
        label = str((value.get(kind) or labels.get(result.get("id")) or [kind])[0])
        x, y = (own / 100 for own in numbers([value["x"], value["y"]]))
        if kind.startswith("keypoint"):
            points.append(Shape(label, (x, y), groups.get(result.get("id"))))
        elif value.get("rotation", 0) % 360:
            raise InputError(f"{where} has a rotated box. Draw it upright.")
        else:
            width, height = (own / 100 for own in numbers([value["width"], value["height"]]))
            boxes.append(Shape(label, (x, y, x + width, y + height), result.get("id")))
        if "original_width" in result:
            size = result["original_width"], result["original_height"]
    return Picture(
        _image_name(task["data"], where), path, assemble(points, boxes, where, export), size, True
    )
