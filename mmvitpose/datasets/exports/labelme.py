"""LabelMe's JSON, one file for each image."""

from pathlib import Path

from mmvitpose.datasets.coco_files import read_json
from mmvitpose.datasets.exports.labels import Export, Picture, point
from mmvitpose.datasets.exports.loose import Shape, assemble


def read_labelme(path: Path, export: Export) -> None:
    content, points, boxes = read_json(str(path)), [], []
    for shape in content["shapes"]:
        label, group = str(shape["label"]), shape.get("group_id")
        places = [point(*own) for own in shape["points"]]
        if shape.get("shape_type") == "point":
            points += [Shape(label, place, group) for place in places]
        elif shape.get("shape_type") == "rectangle":  # dragged from any corner
            xs, ys = zip(*places, strict=True)
            boxes.append(Shape(label, (min(xs), min(ys), max(xs), max(ys)), group))
        else:
            export.left_out["shapes that are no points or boxes"] += 1
    size = content.get("imageWidth"), content.get("imageHeight")
    instances = assemble(points, boxes, str(path), export)
    export.pictures.append(
        Picture(content["imagePath"], path, instances, size if all(size) else None)
    )
