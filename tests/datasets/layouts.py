"""Drawn figures in the folders and formats of the public datasets."""

import json
import shutil

import numpy as np
from scipy.io import savemat

from tests.support import VAL_FILE

AIC_FOLDERS = [
    "ai_challenger_keypoint_train_20170902/keypoint_train_images_20170902",
    "ai_challenger_keypoint_validation_20170911/keypoint_validation_images_20170911",
]


def write_all(coco, root):
    def lay_out(name, folders, files, change):
        for folder in folders:
            shutil.copytree(coco / "val2017", root / name / folder, dirs_exist_ok=True)
        labels = json.loads((coco / VAL_FILE).read_text())
        changed = [change(label) for label in labels["annotations"]]
        content = changed if name == "mpii" else labels | dict(annotations=changed)
        (root / name / "annotations").mkdir(exist_ok=True)
        for file in files:
            (root / name / f"annotations/{file}.json").write_text(json.dumps(content))
        return len(changed)

    two, three = ("train", "val"), ("train", "val", "test")
    shutil.copytree(coco, root / "coco")
    shutil.copytree(coco / "val2017", root / "images")
    lay_out("coco", [], ["coco_wholebody_val_v1.0"], _whole_body)
    train = json.loads((coco / VAL_FILE.replace("val", "train")).read_text())
    train["annotations"] = list(map(_whole_body, train["annotations"]))
    (root / "coco/annotations/coco_wholebody_train_v1.0.json").write_text(json.dumps(train))
    lay_out("aic", AIC_FOLDERS, [f"aic_{split}" for split in two], _fourteen)
    lay_out("ap10k", ["data"], [f"ap10k-{split}-split1" for split in three], _animal)
    lay_out("ap36k", ["."], [f"{split}_annotations_1" for split in three], _animal)
    lay_out("ochuman", ["images"], ["ochuman_coco_format_test_range_0.00_1.00"], dict)
    count = lay_out("mpii", ["images"], [f"mpii_{split}" for split in two], _mpii)
    heads = np.tile([[[0.0], [0.0]], [[200.0], [200.0]]], count)
    savemat(root / "mpii/annotations/mpii_gt_val.mat", {"headboxes_src": heads})


def _whole_body(label):
    parts = dict(foot_kpts=6, face_kpts=68, lefthand_kpts=21, righthand_kpts=21)
    return label | {part: label["keypoints"][:3] * count for part, count in parts.items()}


def _fourteen(label):
    return label | dict(keypoints=label["keypoints"][9:])


def _animal(label):
    return label | dict(category_id=label["id"] % 3 + 1)


def _mpii(label):
    x, y, width, height = label["bbox"]
    return dict(
        image=f"{label['image_id']:06}.jpg",
        center=[x + width / 2, y + height / 2],
        scale=height / 200,
        joints=np.reshape(label["keypoints"], (17, 3))[:16, :2].tolist(),
        joints_vis=[1] * 16,
    )


def write_segments(parts, root):
    """The segmentation datasets' layouts, each with the scenes of `parts`."""
    for name in ("segments", "camvid"):
        (root / name).symlink_to(parts)
    ade, voc = root / "ade/ADEChallengeData2016", root / "VOCdevkit/VOC2010"
    for split, long in (("train", "training"), ("val", "validation")):
        links = {ade / kind / long: parts / kind / split for kind in ("images", "annotations")}
        stems = [path.stem for path in parts.glob(f"images/{split}/*")]
        for stem in stems:
            image, label = (
                parts / f"images/{split}/{stem}.jpg",
                parts / f"annotations/{split}/{stem}.png",
            )
            links[voc / f"JPEGImages/{split}{stem}.jpg"] = image
            links[voc / f"SegmentationClassContext/{split}{stem}.png"] = label
            links[root / f"cityscapes/leftImg8bit/{split}/ulm/{stem}_leftImg8bit.jpg"] = image
            links[root / f"cityscapes/gtFine/{split}/ulm/{stem}_gtFine_labelTrainIds.png"] = label
        for link, target in links.items():
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(target)
        (lists := voc / "ImageSets/SegmentationContext").mkdir(parents=True, exist_ok=True)
        (lists / f"{split}.txt").write_text("\n".join(split + stem for stem in stems))


def write_detection(videos, root):
    """The detection datasets' layouts, each with the first of `videos`. COCO's must exist."""
    sequence = min(videos.iterdir())
    rows = np.loadtxt(sequence / "gt/gt.txt", int, delimiter=",")[:, :6]
    rows -= [1, 0, 1, 1, 0, 0]
    rows[:, 4:] += rows[:, 2:4]
    links = {root / "MOT17/train": videos}
    texts = {
        root / "kitti_tracking/training/label_02/0000.txt": "".join(
            "{} {} Van 0 0 -1.5 {} {} {} {} 1 1 1 0 0 0 0\n".format(*row) for row in rows
        )
    }
    box = "<object><name>n02391049</name><bndbox>{}</bndbox></object>".format(
        "<xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax>"
    )
    for frame, image in enumerate(sorted(sequence.glob("img1/*"))):
        links[root / f"kitti_tracking/training/image_02/0000/{frame:06}.jpg"] = image
        boxes = "".join(box.format(*row[2:]) for row in rows if row[0] == frame)
        for video in ("train/a/b", "val/c"):
            links[root / f"ILSVRC2015/Data/VID/{video}/{frame:06}.JPEG"] = image
            name = f"ILSVRC2015/Annotations/VID/{video}/{frame:06}.xml"
            texts[root / name] = f"<annotation>{boxes}</annotation>"
    for split in ("train2017", "val2017"):
        labels = root / "coco/annotations"
        links[labels / f"instances_{split}.json"] = labels / f"person_keypoints_{split}.json"
    for path in (*links, *texts):
        path.parent.mkdir(parents=True, exist_ok=True)
    for link, target in links.items():
        link.symlink_to(target)
    for path, text in texts.items():
        path.write_text(text)
