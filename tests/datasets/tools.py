"""Write a COCO file's people as each labelling tool would."""

import json
import shutil
from collections import defaultdict
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement

import numpy as np
import yaml

from mmvitpose.datasets import CocoDataset

NAMES = list(CocoDataset._load_metainfo()["keypoint_name2id"])


def people_of(ann_file):
    """[(image, [(corners, {name: (x, y)})])], for the images that have a labelled point."""
    coco, people = json.loads(Path(ann_file).read_text()), defaultdict(list)
    for label in coco["annotations"]:
        rows = zip(NAMES, np.reshape(label["keypoints"], (-1, 3)).tolist(), strict=True)
        left, top, width, height = label["bbox"]
        if points := {name: (x, y) for name, (x, y, flag) in rows if flag}:
            people[label["image_id"]].append(((left, top, left + width, top + height), points))
    return [(image, people[image["id"]]) for image in coco["images"] if image["id"] in people]


def _flat(points, scale=(1, 1)):
    rows = [[*np.divide(points[name], scale), 2] if name in points else [0] * 3 for name in NAMES]
    return np.ravel(rows).tolist()


def write_coco(root, images):
    labels = [
        dict(image_id=image["id"], category_id=0, keypoints=_flat(points))
        | dict(bbox=[*box[:2], box[2] - box[0], box[3] - box[1]])
        for image, people in images
        for box, points in people
    ]
    categories = [dict(id=0, name="person", keypoints=NAMES, skeleton=[[1, 2], [16, 14]])]
    content = dict(images=[image for image, _ in images], annotations=labels, categories=categories)
    (root / "labels.json").write_text(json.dumps(content))


def write_yolo(root, images):
    (root / "labels").mkdir()
    for image, people in images:
        size = image["width"], image["height"]
        corners = [np.reshape(box, (2, 2)) / size for box, _ in people]
        rows = [
            " ".join(map(str, [0, *box.mean(0), *np.ptp(box, axis=0), *_flat(points, size)]))
            for box, (_, points) in zip(corners, people, strict=True)
        ]
        (root / "labels" / image["file_name"]).with_suffix(".txt").write_text("\n".join(rows))
    settings = dict(kpt_shape=[17, 3], names=["person"], kpt_names={0: NAMES})
    (root / "data.yaml").write_text(yaml.dump(settings | dict(train="images", val="images")))


def write_deeplabcut(root, images):
    count = max(len(people) for _, people in images)
    columns = [(owner, name, axis) for owner in range(count) for name in NAMES for axis in (0, 1)]
    rows = [
        ["scorer", "", *("me" for _ in columns)],
        ["individuals", "", *(f"person{owner}" for owner, _, _ in columns)],
        ["bodyparts", "", *(name for _, name, _ in columns)],
        ["coords", "", *("xy"[axis] for _, _, axis in columns)],
    ]
    for image, people in images:
        points = [own for _, own in people] + [{}] * count
        cells = [points[owner].get(name, ("", ""))[axis] for owner, name, axis in columns]
        rows.append(["images", image["file_name"], *cells])
    (root / "CollectedData_me.csv").write_text("\n".join(",".join(map(str, own)) for own in rows))


def write_cvat(root, images):
    top = Element("annotations")
    labels = SubElement(SubElement(SubElement(top, "meta"), "task"), "labels")
    for name in ["person", *NAMES]:
        SubElement(label := SubElement(labels, "label"), "name").text = name
        SubElement(label, "parent").text = "person" * (name in NAMES)
    for image, people in images:
        size = {key: str(image[key]) for key in ("width", "height")}
        entry = SubElement(top, "image", size, name=image["file_name"])
        for group, (box, points) in enumerate(people, 1):
            shared = dict(label="person", group_id=str(group))
            corners = dict(zip(("xtl", "ytl", "xbr", "ybr"), map(str, box), strict=True))
            SubElement(entry, "box", shared | corners)
            skeleton = SubElement(entry, "skeleton", shared)
            for name in NAMES:
                place, outside = "{},{}".format(*points.get(name, (5, 5))), name not in points
                SubElement(skeleton, "points", label=name, points=place, outside=f"{outside:d}")
    ElementTree(top).write(root / "annotations.xml")


def write_labelme(root, images):
    for image, people in images:
        shapes = [
            dict(label=label, points=places, group_id=group, shape_type=kind)
            for group, (box, points) in enumerate(people)
            for label, places, kind in (
                ("person", [box[2:], box[:2]], "rectangle"),
                *((name, [place], "point") for name, place in points.items()),
            )
        ]
        content = dict(shapes=shapes, imagePath=f"..\\images\\{image['file_name']}")
        content.update(imageWidth=image["width"], imageHeight=image["height"])
        (root / image["file_name"]).with_suffix(".json").write_text(json.dumps(content))


def write_label_studio(root, images):
    tasks = []
    for image, people in images:
        scale, results = np.array([image["width"], image["height"]]) / 100, []
        for number, (box, points) in enumerate(people):
            (x, y), (right, bottom) = np.reshape(box, (2, 2)) / scale
            value = dict(x=x, y=y, width=right - x, height=bottom - y, rectanglelabels=["person"])
            results.append(dict(id=f"b{number}", type="rectanglelabels", value=value))
            for name, place in points.items():
                value = dict(zip("xy", place / scale, strict=True), keypointlabels=[name])
                own = dict(id=f"{name}{number}", parentID=f"b{number}", type="keypointlabels")
                results.append(dict(own, value=value))
        data = dict(img=f"/data/upload/3/0a1b2c3d-{image['file_name']}")
        tasks.append(dict(data=data, annotations=[dict(result=results)]))
    (root / "project.json").write_text(json.dumps(tasks))


WRITERS = [write_coco, write_yolo, write_deeplabcut, write_cvat, write_labelme, write_label_studio]


def export(writer, ann_file, image_dir, root=Path("export")):
    shutil.copytree(image_dir, root / "images", copy_function=shutil.copyfile)
    writer(root, images := people_of(ann_file))
    return images
