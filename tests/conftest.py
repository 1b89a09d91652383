import gc
import json
import shutil

import cv2
import numpy as np
import pytest
import torch

from mmvitpose.cli import main
from mmvitpose.datasets.figures import random_scene, write_people, write_scenes, write_videos
from mmvitpose.visualization import save_image
from tests.datasets.layouts import write_all, write_detection, write_segments
from tests.support import (
    BOXES,
    SMALL_MODEL,
    SMALL_TRANSPOSE,
    TINY_DETECTOR,
    TINY_MODEL,
    TINY_REID,
    TINY_SEGMENTER,
    TRAIN_FILE,
    TRANSPOSE,
    VAL_FILE,
    run,
    write_config,
    write_video,
)


def pytest_collection_finish():
    gc.freeze()  # mmengine collects garbage for each dataset, which would walk every import


@pytest.fixture(autouse=True)
def _isolate(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    torch.manual_seed(0)


@pytest.fixture(scope="session")
def coco(tmp_path_factory):
    """A few drawn scenes in COCO's layout, with a noisy detector's boxes."""
    root = tmp_path_factory.mktemp("coco")
    for seed, split in enumerate(("train2017", "val2017")):
        write_scenes(root / split, root / f"annotations/person_keypoints_{split}.json", 12, seed)
    rng = np.random.default_rng(0)
    labels = json.loads((root / "annotations/person_keypoints_val2017.json").read_text())
    boxes = [
        dict(
            image_id=label["image_id"],
            category_id=category,
            bbox=(label["bbox"] + rng.normal(0, noise, 4)).tolist(),
            score=rng.uniform(0.1, 1),
        )
        for noise, category in ((1, 1), (1, 1), (9, 1), (1, 18))
        for label in labels["annotations"]
    ]
    (root / BOXES).parent.mkdir()
    (root / BOXES).write_text(json.dumps(boxes))
    return root


@pytest.fixture
def own_coco(coco, tmp_path):
    """A copy that a test may damage."""
    return shutil.copytree(coco, tmp_path / "coco")


@pytest.fixture
def tiny(coco, tmp_path):
    """A config that trains in a second."""
    return write_config(tmp_path, TINY_MODEL, f"data_root = {str(coco)!r}")


@pytest.fixture
def transpose(coco, tmp_path):
    """As `tiny`, for TransPose."""
    return write_config(tmp_path, SMALL_TRANSPOSE, f"data_root = {str(coco)!r}", base=TRANSPOSE)


@pytest.fixture(scope="session")
def photo(coco):
    """(file, box) of one drawn person."""
    labels = json.loads((coco / VAL_FILE).read_text())
    person = labels["annotations"][0]
    (name,) = (
        image["file_name"] for image in labels["images"] if image["id"] == person["image_id"]
    )
    left, top, width, height = person["bbox"]
    return coco / "val2017" / name, [left, top, left + width, top + height]


@pytest.fixture(scope="session")
def trained(coco, tmp_path_factory):
    """(config, work folder) of a small model that has learned enough to have an AP."""
    folder = tmp_path_factory.mktemp("trained")
    write_scenes(folder / "images", folder / "labels.json", 300, seed=7)
    files = dict(ann_file=str(folder / "labels.json"), data_prefix=dict(img=str(folder / "images")))
    config = write_config(
        folder,
        SMALL_MODEL,
        f"data_root = {str(coco)!r}",
        f"train_dataloader = dict(dataset={files!r})",
    )
    main(["train", str(config), "--epochs", "10", "--work-dir", str(folder / "run")])
    return config, folder / "run"


@pytest.fixture(scope="session")
def market(tmp_path_factory):
    """8 drawn people to train on and 4 to test on, in Market-1501's layout."""
    write_people(root := tmp_path_factory.mktemp("market"), 8)
    return root


@pytest.fixture
def reid(market, trained, tmp_path):
    """A re-identification config with all three additions, which trains in a second."""
    pose = f"_base_.model.pose.checkpoint = {str(trained[1])!r}"
    lines = TINY_REID, pose, f"data_root = {str(market)!r}"
    return write_config(tmp_path, *lines, base="mmvitpose::reid_t_market.py")


@pytest.fixture(scope="session")
def parts(tmp_path_factory):
    """Small drawn scenes of several sizes, with their body parts as labels."""
    root, rng = tmp_path_factory.mktemp("parts"), np.random.default_rng(0)
    for split, count in (("train", 8), ("val", 5)):
        for number in range(count):
            scene = random_scene(rng, (80 + 7 * number, 60))
            save_image(scene.image, root / f"images/{split}/{number}.jpg")
            save_image(scene.parts, root / f"annotations/{split}/{number}.png")
    return root


@pytest.fixture
def segmenter(parts, tmp_path):
    """A Segmenter config for unnamed classes, which trains in a second."""
    lines = TINY_SEGMENTER, f"data_root = {str(parts)!r}"
    return write_config(tmp_path, *lines, base="mmvitpose::segmenter_t_mask_own.py")


@pytest.fixture(scope="session")
def videos(tmp_path_factory):
    """Two drawn videos of 12 frames, in MOTChallenge's layout."""
    write_videos(root := tmp_path_factory.mktemp("videos"), 2, 12, "both", seed=0)
    return root


@pytest.fixture
def detector(videos, tmp_path):
    """A MaskVD config, which trains in a second."""
    lines = TINY_DETECTOR, f"data_root = {str(videos)!r}"
    return write_config(tmp_path, *lines, base="mmvitpose::maskvd_t_mot.py")


@pytest.fixture(scope="session")
def all_datasets(coco, market, parts, videos, tmp_path_factory):
    """What the configs expect in `data`."""
    root = tmp_path_factory.mktemp("data")
    write_all(coco, root)
    write_segments(parts, root)
    write_detection(videos, root)
    for name in ("market1501", "occluded_duke"):
        (root / name).symlink_to(market)
    for path in market.glob("bounding_box_train/*"):
        (folder := root / "people" / path.name[:4]).mkdir(parents=True, exist_ok=True)
        shutil.copy(path, folder)
    return root


@pytest.fixture(scope="session")
def token(trained, coco, tmp_path_factory):
    """(config, work folder) of a knowledge token that was learned on `trained`."""
    folder = tmp_path_factory.mktemp("token")
    few = dict(ann_file=TRAIN_FILE, data_prefix=dict(img="train2017"))
    config = write_config(
        folder,
        f"model = dict(type='KnowledgeTokenLearner', checkpoint={str(trained[1])!r})",
        f"train_dataloader = dict(dataset={few!r})",
        base=trained[0],
    )
    run("train", config, "--epochs 2 --work-dir", folder / "run")
    return config, folder / "run"


@pytest.fixture(scope="session")
def finished(market, parts, videos, tmp_path_factory):
    """(config, work folder) of a short run, for each task but pose."""
    folder, runs = tmp_path_factory.mktemp("finished"), {}
    for task, base, data, *lines in (
        ("reid", "reid_t_market", market, TINY_REID, "model['cross_attention'] = None"),
        ("segmentation", "segmenter_t_mask_own", parts, TINY_SEGMENTER),
        ("detection", "maskvd_t_mot", videos, TINY_DETECTOR),
    ):
        lines.append(f"data_root = {str(data)!r}")
        runs[task] = write_config(folder, *lines, base=f"mmvitpose::{base}.py"), folder / task
        run("train", runs[task][0], "--epochs 2 --work-dir", folder / task)
    return runs


@pytest.fixture(scope="session")
def clip(videos, tmp_path_factory):
    """(video, MOT table) of 12 drawn frames."""
    (folder,) = videos.glob("*fixed")
    frames = map(cv2.imread, sorted(map(str, folder.glob("img1/*"))))
    return write_video(tmp_path_factory.mktemp("clip") / "clip.mp4", frames), folder / "gt/gt.txt"
