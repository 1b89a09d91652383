import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from mmvitpose import init_model
from mmvitpose.cli import main
from mmvitpose.config import read_config
from mmvitpose.visualization import save_image
from tests.datasets.test_exports import TABLE, coco_file, write
from tests.datasets.tools import export, write_labelme
from tests.support import ROOT, VAL_FILE, metrics, run

EXPORTS = ROOT.parent / "shared/data/exports"
SMALL = dict(width=16, depth=3, num_heads=2, init_cfg=None)


def new(*args):
    main(["new", *map(str, args), "-o", "own.py"])
    return read_config("own.py")


def refused(*args):
    with pytest.raises(SystemExit) as exit_info:
        main(list(map(str, args)))
    return exit_info.value.code


def train(*options, size=(64, 64)):
    small = [f"model.backbone.{key}={own}" for key, own in dict(SMALL, img_size=size).items()]
    run(
        "train",
        "own.py",
        "--epochs 1 --precision fp32 --work-dir run --cfg-options",
        *small,
        *options,
    )
    return metrics("run")


def train_pose(*options):
    head = "model.head.in_channels=16", "model.head.deconv_out_channels=[8,8]"
    return train(*head, *options, size=(56, 56))


def test_two_commands_train_and_the_errors_are_those_of_the_model(coco, capsys):
    from mmpose.apis import inference_topdown

    images = export(write_labelme, coco / VAL_FILE, coco / "val2017")
    before = sorted(Path("export").rglob("*"))
    data = new("export").train_dataloader.dataset
    assert ["left_wrist", "right_wrist"] in data.metainfo.flip_pairs
    assert data.metainfo.sigmas[data.metainfo.keypoints.index("nose")] == 0.026
    assert "exists" in refused("new", "export", "-o", "own.py")
    main(["check", "own.py"])
    assert "No fault" in capsys.readouterr().out
    assert Path("work_dirs/own/samples.png").exists()
    scores = train_pose(
        "train_dataloader.dataset.held_out=0",
        "val_dataloader.dataset.split=train",
        "val_dataloader.dataset.held_out=0",
    )
    assert sorted(Path("export").rglob("*")) == before

    model, errors = init_model(None, "run"), {name: [] for name in data.metainfo.keypoints}
    for image, people in images:
        for box, points in people:
            box = np.minimum(box, [image["width"] - 1, image["height"] - 1] * 2)
            (found,) = inference_topdown(model, f"export/images/{image['file_name']}", [box])
            for name, place in zip(errors, found.pred_instances.keypoints[0], strict=True):
                errors[name] += [np.linalg.norm(place - points[name])] if name in points else []
    table = json.loads(Path("run/per_keypoint.json").read_text())
    assert table["nose"]["mean_error"] == pytest.approx(np.mean(errors["nose"]), rel=0.02)
    everything = np.concatenate([*errors.values()])
    assert scores["keypoints/median_error"] == pytest.approx(np.median(everything), rel=0.02)
    assert 0 <= scores["coco/AP"] <= 1


def test_names_stay_text_and_unknown_sides_are_never_mirrored(monkeypatch):
    names = ["{{ fileDirname }} {{$HOME:x}} {{_base_.model}}", "''')\\#[bold]"]
    write("a.csv", TABLE.replace("nez é", names[0]).replace("tail", names[1]))
    data = new("export").train_dataloader.dataset
    assert (data.metainfo.keypoints, data.whole_frame) == (names, True)
    for mirror in ("cv2.flip", "mmvitpose.models.pose_estimator.merge_mirrored"):
        monkeypatch.setattr(mirror, None)
    train_pose("train_dataloader.dataset.pipeline.5.prob=1")
    assert read_config("run/own.py").val_dataloader.dataset.metainfo.keypoints == names


def test_different_skeletons_need_a_choice():
    coco = coco_file()
    coco["categories"].append(dict(id=1, name="fly", keypoints=["wing"]))
    coco["images"].append(dict(id=1, file_name="a b.png"))
    coco["annotations"] += [dict(image_id=n, category_id=1, keypoints=[2, 2, 2]) for n in (0, 1)]
    write("annotations/a.json", coco)
    assert "`fly` (1 keypoints)" in refused("new", "export", "-o", "own.py")
    data = new("export/annotations/a.json", "--category", "fly").train_dataloader.dataset
    assert data.metainfo.keypoints == ["wing"]


def test_check_lists_the_faults(capsys):
    rows = "d/e.png,29,19,31,2\nd/gone.png,1,1,2,2\nd/f.png,3,3,4,4\nd/g.png,3,3,4,4\n"
    write("a.csv", TABLE + rows, [f"d/{name}.png" for name in ("a b", *"cefg")])
    new("export")
    Path("export/d/f.png").write_bytes(b"")
    assert "Training refuses" in refused("check", "own.py")
    report = Path("work_dirs/own/check.txt").read_text()
    for finding in (
        "Missing (1):\n  d/gone.png",
        "not an image (1)",
        "image (1):\n  `tail` in",
        "In training and in validation",
    ):
        assert finding in report


@pytest.mark.skipif(not EXPORTS.is_dir(), reason="the real exports are absent")
@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("cvat_xml_points", "2 points labelled `tshirt.shoulder`"),
        ("roboflow_yolo_pose", "none of their 4 images"),
    ],
)
def test_real_exports_get_their_true_cause(name, cause):
    assert cause in refused("new", EXPORTS / name, "-o", "own.py")
    assert not Path("own.py").exists()


@pytest.mark.parametrize("flat", [False, True])
def test_masks_train_a_segmenter(parts, flat):
    for kind, name in (("images", "images"), ("annotations", "Masks")):
        shutil.copytree(parts / kind / ("train" * flat), Path("export", name))
    assert new("export").val_dataloader.dataset.get("held_out", 0) == 0.2 * flat
    main(["check", "own.py"])
    assert 0 < train("model.test_cfg.box=(64,64)")["seg/mIoU"] < 1


@pytest.mark.parametrize(
    ("marks", "values"), [((1, 255), [0, [1, 255]]), ((128, 255), [0, 128, 255])]
)
def test_masks_values_are_written_out(marks, values):
    for number in range(8):
        mask = np.eye(20, 30, dtype=np.uint8) * marks[number % 2]
        for folder in ("images", "masks"):
            save_image(mask, Path(f"export/{folder}/{number}.png"))
    data = new("export").train_dataloader.dataset
    assert (data["values"], data.ignore) == (values, [])


@pytest.mark.parametrize("layout", ["market1501", "people"])
def test_crops_train_re_identification(all_datasets, layout):
    new(all_datasets / layout)
    main(["check", "own.py"])
    assert 0 < train()["reid/mAP"] <= 1


@pytest.mark.parametrize("layout", ["videos", "video", "stills"])
def test_boxes_train_a_detector(videos, coco, layout):
    labels = json.loads((coco / VAL_FILE).read_text())
    labels["annotations"] = [dict(own, keypoints=[]) for own in labels["annotations"]]
    labels["images"] = [
        dict(own, file_name=f"C:\\my\\{own['file_name']}") for own in labels["images"]
    ]
    write("boxes.json", labels, [])
    shutil.copytree(coco / "val2017", "export/pictures")
    config = new(dict(videos=videos, video=min(videos.iterdir()), stills="export")[layout])
    assert (config.model.period == 1) == (layout == "stills")
    main(["check", "own.py"])
    assert "In training and" not in Path("work_dirs/own/check.txt").read_text()
    assert "det/mAP50" in train()
