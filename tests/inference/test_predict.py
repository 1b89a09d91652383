import csv
import json
import pickle
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image
from pycocotools import mask as rle
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from mmvitpose import InputError, Predictor, VideoDetector, embed, init_model, segment
from mmvitpose.datasets.video_files import read_video
from tests.support import (
    BOXES,
    VAL_FILE,
    command,
    failure,
    lines,
    metrics,
    run,
    save_untrained,
    write_config,
)

FP32 = "--precision fp32"


@pytest.fixture
def pose(trained):
    return Predictor(trained[1], boxes="whole", precision="fp32")


@pytest.mark.parametrize("boxes", [VAL_FILE, BOXES])
def test_known_boxes_give_the_keypoints_of_a_test(trained, coco, boxes):
    tested = "gt" if boxes == VAL_FILE else coco / boxes
    run("test", *trained, "--work-dir test --dump all.pkl --boxes", tested)
    command("predict", trained[1], coco / "val2017", "--out-dir out --boxes", coco / boxes, FP32)
    found = {line["image_id"]: line["instances"] for line in lines()}
    for sample in pickle.loads(Path("all.pkl").read_bytes()):
        wanted = sample["pred_instances"]
        own = min(found[sample["img_id"]], key=lambda own: abs(own["box"] - wanted["bboxes"]).sum())
        expected = np.dstack([wanted["keypoints"], wanted["keypoint_scores"]])[0]
        np.testing.assert_allclose(own["keypoints"], expected, atol=0.02)


def test_pycocotools_scores_the_coco_file_as_a_test_does(trained, coco):
    options = "--out-dir out --format coco --no-draw --boxes", coco / VAL_FILE, FP32
    command("predict", trained[1], coco / "val2017", *options)
    truth = COCO(coco / VAL_FILE)
    truth.dataset.setdefault("info", {})
    scoring = COCOeval(truth, truth.loadRes("out/predictions.coco.json"), "keypoints")
    scoring.evaluate(), scoring.accumulate(), scoring.summarize()
    assert scoring.stats[0] == pytest.approx(metrics(trained[1])["coco/AP"], abs=0.01)
    assert not Path("out/drawn").exists()


def test_a_stock_head_and_no_flip_equal_mmposes_api(tiny, photo, tmp_path):
    from mmpose.apis import inference_topdown

    codec = "dict(type='UDPHeatmap', input_size=(48, 64), heatmap_size=(12, 16))"
    config = write_config(tmp_path, f"model = dict(head=dict(decoder={codec}))", base=tiny)
    model = init_model(config, save_untrained(config, "stock.pth"))
    for flip in (True, False):
        found = Predictor(model, flip=flip, precision="fp32")(*photo)
        assert model.test_cfg["flip_test"]  # the caller's model is as it was
        other = init_model(config, "stock.pth", cfg_options={"model.test_cfg.flip_test": flip})
        (wanted,) = inference_topdown(other, str(photo[0]), [photo[1]])
        np.testing.assert_allclose(
            found.keypoint_scores, wanted.pred_instances.keypoint_scores, atol=1e-4
        )
        assert np.isclose(found.keypoints, wanted.pred_instances.keypoints, atol=1e-2).mean() > 0.9


def test_grey_turned_and_transparent_photos_equal_plain_ones(pose, photo):
    grey = Image.open(photo[0]).convert("L")
    grey.convert("RGB").save("plain.png")
    grey.save("grey.PNG")
    grey.convert("RGBA").save("alpha.png")
    exif = Image.Exif()
    exif[274] = 6
    grey.rotate(90, expand=True).save("turned.png", exif=exif)
    plain, *others = pose.stream(
        ["plain.png", "grey.PNG", "alpha.png", "turned.png", np.array(grey)]
    )
    for other in others:
        np.testing.assert_allclose(other.keypoints, plain.keypoints, atol=1e-2)


def test_failures_are_named_and_the_rest_is_done(trained, photo, clip, capsys):
    for name in ("in/a/x.jpg", "in/b/x.jpg", "in/b/X.png", "other/x.jpg"):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Image.open(photo[0]).save(name)
    Path("in/cut.jpg").write_bytes(photo[0].read_bytes()[:900])
    Path("in/empty.mp4").touch()
    Path("in/phone.HEIC").write_text("not ours to decode")
    Path("in/notes.txt").write_text("no input")
    inputs = ["in", "other/x.jpg", "in/a/x.jpg", "missing.jpg"]
    message = failure("predict", trained[1], *inputs, "--out-dir out --boxes whole")
    bad = ["in/cut.jpg", "in/empty.mp4", "in/phone.HEIC", "missing.jpg"]
    assert message == f"Error: 4 of the inputs failed: {', '.join(bad)}"
    assert [line["source"] for line in lines() if "error" in line] == bad
    pictures = [line["picture"] for line in lines() if "error" not in line]
    assert len({own.lower() for own in pictures}) == 5
    assert all(
        cv2.imread(f"out/{own}").shape == cv2.imread(str(photo[0])).shape for own in pictures
    )


def test_no_input_or_earlier_result_is_overwritten(trained, photo):
    Path("in").mkdir()
    shutil.copy(photo[0], "in/a.jpg")
    predicting = "predict", trained[1]
    command(*predicting, "in", "--out-dir in --boxes whole")
    before = {path: path.read_bytes() for path in Path("in").rglob("*.*")}
    assert "--force" in failure(*predicting, "in", "--out-dir in --boxes whole")
    for inputs, boxes in (("in/drawn", "whole"), ("in/a.jpg", "in/predictions.jsonl")):
        assert "among the outputs" in failure(
            *predicting, inputs, "--out-dir in --force --boxes", boxes
        )
    assert "not exist" in failure(*predicting, "typo.jpg", "--out-dir in --force --boxes whole")
    Path("in/drawn/a.jpg").unlink()
    Path("in/drawn/a.jpg").symlink_to("../a.jpg")
    command(*predicting, "in", "--out-dir in --boxes whole --force")
    assert {path: path.read_bytes() for path in Path("in").rglob("*.*")} == before


def test_a_frame_without_people_has_an_empty_list(trained, finished, photo):
    options = "--out-dir out --format coco csv --min-score 1 --detector", finished["detection"][1]
    command("predict", trained[1], photo[0], *options, "--reid", finished["reid"][1])
    assert (
        lines()[0]["instances"] == json.loads(Path("out/predictions.coco.json").read_text()) == []
    )
    assert Predictor(trained[1])(photo[0], []).keypoints.shape == (0, 17, 2)


def test_a_table_keeps_names_as_text(trained, photo):
    shutil.copy(photo[0], name := '=1+1,"é".jpg')
    command("predict", trained[1], name, "--out-dir out --boxes whole --format csv")
    with open("out/predictions.csv", encoding="utf-8-sig") as file:
        (row,) = csv.DictReader(file)
    assert row["source"] == f"'{name}"
    assert float(row["right_ankle_y"]) == lines()[0]["instances"][0]["keypoints"][16][1]


def test_embeddings_equal_embeds(finished, market):
    crops = sorted(market.glob("query/*"))
    command("predict", finished["reid"][1], market / "query", "--out-dir out", FP32)
    wanted = embed(init_model(None, finished["reid"][1]), crops)
    np.testing.assert_allclose(
        [own["instances"][0]["embedding"] for own in lines()], wanted, atol=1e-4
    )


def test_masks_equal_segments_in_every_format(finished, parts, clip):
    checkpoint = finished["segmentation"][1]
    inputs = parts / "images/val", clip[0]
    command("predict", checkpoint, *inputs, "--out-dir out --format coco csv", FP32)
    model, results = (
        init_model(None, checkpoint),
        json.loads(Path("out/predictions.coco.json").read_text()),
    )
    for line in lines()[:5]:
        mask = cv2.imread(f"out/{line['mask']}", cv2.IMREAD_UNCHANGED)
        assert (mask == segment(model, line["source"])).mean() > 0.999
        assert sum(line["pixels"].values()) == mask.size
        own = [entry for entry in results if entry["image_id"] == line["image_id"]]
        assert (
            sum(rle.decode(e["segmentation"]) * (e["category_id"] - 1) for e in own) == mask
        ).all()
    assert (
        len(list(Path("out/masks/clip").iterdir()))
        == len(list(read_video("out/drawn/clip.mp4")))
        == 12
    )


def test_a_detector_masks_within_each_video_only(finished, clip):
    model = init_model(None, finished["detection"][1])
    wanted = list(map(VideoDetector(model, "fp32"), read_video(str(clip[0]))))
    found = list(
        Predictor(model, min_score=0, precision="fp32", batch_size=5).stream([clip[0]] * 2)
    )
    assert [own.frame for own in found] == [*range(12)] * 2
    for own, expected in zip(found, wanted * 2, strict=True):
        shown = (expected.boxes[:, 2:] > expected.boxes[:, :2]).all(1)
        np.testing.assert_allclose(own.boxes, expected.boxes[shown], atol=1e-2)


@pytest.mark.parametrize(
    ("task", "options", "message"),
    [
        ("segmentation", "--boxes whole", "no use for `--boxes`"),
        ("segmentation", "--format mot", "MOT's format"),
        ("detection", "--smooth", "no use for `--smooth`"),
        ("detection", "--classes cat", "no class `cat`"),
        ("reid", "--no-flip", "for pose models"),
        ("reid", "--boxes whole --detector x", "not from both"),
        ("reid", "--boxes nowhere.json", "does not exist"),
        ("reid", "--detector-config x.py", "need a `--detector`"),
    ],
)
def test_options_that_do_not_fit_are_refused_before_any_output(
    finished, photo, task, options, message
):
    assert message in failure("predict", finished[task][1], photo[0], "--out-dir out", options)
    assert not Path("out").exists()


def test_python_raises_what_the_command_reports(pose, photo):
    with pytest.raises(InputError, match=r"missing\.jpg"):
        list(pose.stream([photo[0], "missing.jpg"]))
    with pytest.raises(InputError, match="8-bit"):
        pose(np.zeros((9, 9, 3)))
    errors = [own.error for own in pose.stream([np.zeros((9, 9, 3)), photo[0]], strict=False)]
    assert [bool(own) for own in errors] == [True, False]


def test_a_users_own_masks_are_not_taken_for_results(finished, photo):
    Path("data/masks").mkdir(parents=True)
    shutil.copy(photo[0], mask := Path(f"data/masks/{photo[0].stem}.png"))
    message = failure("predict", finished["segmentation"][1], photo[0], "--out-dir data --force")
    assert "--force" not in message
    assert mask.read_bytes() == photo[0].read_bytes()


def test_earlier_results_are_no_inputs_and_fit_no_other_photo(trained, pose, photo):
    Path("in").mkdir()
    shutil.copy(photo[0], "in/a.jpg")
    assert [pose.save("in", f"in/out{number}").frames for number in range(2)] == [1, 1]
    Image.new("RGB", (50, 40)).save("a.jpg")
    with pytest.raises(InputError, match="is 50x40"):
        Predictor(trained[1], boxes="in/out0/predictions.jsonl")("a.jpg")


def test_a_pillow_image_keeps_its_colours(pose, photo):
    image = Image.open(photo[0])
    for found in (pose(image), *pose.stream(image), *pose.stream([image], fps=1)):
        assert cv2.absdiff(found.image, cv2.imread(str(photo[0]))).mean() < 1
