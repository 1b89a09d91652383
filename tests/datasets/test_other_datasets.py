"""The WholeBody, MPII, AP-10K and OCHuman configs, on drawn figures in each one's layout."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy.io import savemat

from mmvitpose.config import read_config
from tests.support import BOXES, TINY_MODEL, VAL_FILE, metrics, refusal, run, write_config


def lay_out(coco, folders, files):
    for folder in folders:
        shutil.copytree(coco / "val2017", f"data/{folder}")
    Path("data/annotations").mkdir()
    for name, content in files.items():
        Path("data/annotations", name).write_text(json.dumps(content))


@pytest.fixture
def labels(coco):
    return json.loads((coco / VAL_FILE).read_text())


def train_and_test(name, tmp_path, *test_options):
    config = write_config(tmp_path, TINY_MODEL, base=f"mmvitpose::vitpose_b_{name}.py")
    run("train", config, "--data-root data --epochs 1 --work-dir run")
    run("test", config, "run", "--data-root data --work-dir test", *test_options)
    return metrics("run"), metrics("test")


def test_wholebody(coco, labels, tmp_path):
    for label in labels["annotations"]:
        parts = dict(foot_kpts=6, face_kpts=68, lefthand_kpts=21, righthand_kpts=21)
        label.update({part: label["keypoints"][:3] * count for part, count in parts.items()})
    files = {f"coco_wholebody_{split}_v1.0.json": labels for split in ("train", "val")}
    lay_out(coco, ["train2017", "val2017"], files)
    validation, test = train_and_test("wholebody", tmp_path, "--boxes", coco / BOXES)
    assert validation.keys() == test.keys() >= {"coco-wholebody/AP"}


def test_ap10k(coco, labels, tmp_path):
    for label in labels["annotations"]:
        label["category_id"] = label["id"] % 3 + 1
    files = {f"ap10k-{split}-split1.json": labels for split in ("train", "val", "test")}
    lay_out(coco, ["data"], files)
    validation, test = train_and_test("ap10k", tmp_path)
    assert validation == test


def test_mpii(coco, labels, tmp_path):
    people = [
        dict(
            image=f"{label['image_id']:06}.jpg",
            center=[
                label["bbox"][0] + label["bbox"][2] / 2,
                label["bbox"][1] + label["bbox"][3] / 2,
            ],
            scale=label["bbox"][3] / 200,
            joints=np.reshape(label["keypoints"], (17, 3))[:16, :2].tolist(),
            joints_vis=[1] * 16,
        )
        for label in labels["annotations"]
    ]
    lay_out(coco, ["images"], {"mpii_train.json": people, "mpii_val.json": people})
    heads = np.tile([[[0.0], [0.0]], [[200.0], [200.0]]], len(people))
    savemat("data/annotations/mpii_gt_val.mat", {"headboxes_src": heads})
    validation, test = train_and_test("mpii", tmp_path)
    assert validation == test
    assert test["PCK"] > 0


def test_ochuman_tests_a_coco_model_and_does_not_train(coco, labels, trained, tmp_path):
    lay_out(coco, ["images"], {"ochuman_coco_format_test_range_0.00_1.00.json": labels})
    model = f"model = {read_config(trained[0]).model.to_dict()!r}"
    config = write_config(tmp_path, model, base="mmvitpose::vitpose_b_ochuman.py")
    run("test", config, trained[1], "--data-root data --work-dir test")
    assert metrics("test")["coco/AP"] > 0.1
    assert "cannot train" in refusal("train", config)
