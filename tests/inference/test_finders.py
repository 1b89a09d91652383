import json
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
from matplotlib.cbook import get_sample_data
from PIL import Image

from mmvitpose import InputError, Predictor, init_model
from mmvitpose.inference.finders import hub_detector
from tests.support import command, execute, failure, lines


def coco_file(*names, size=(30, 20)):
    images = [
        dict(id=n, file_name=own, width=size[0], height=size[1]) for n, own in enumerate(names)
    ]
    boxes = [dict(id=n, image_id=n, category_id=1, bbox=[n, 0, 9, 9]) for n in range(len(names))]
    Path("boxes.json").write_text(json.dumps(dict(images=images, annotations=boxes)), "utf-8-sig")
    return "boxes.json"


def test_a_box_file_tells_images_of_one_name_apart(trained):
    for folder in "abc":
        Path(folder).mkdir()
        Image.new("RGB", (30, 20)).save(f"{folder}/x.jpg")
    predictor = Predictor(trained[1], boxes=coco_file("set/b/x.jpg", "set\\A\\X.JPG"))
    assert [predictor(f"{own}/x.jpg").boxes[0, 0] for own in "ba"] == [0, 1]
    with pytest.raises(InputError, match="could be"):
        predictor("c/x.jpg")
    for file, message in ((("y.jpg",), "does not list"), (("x.jpg",), "boxes for 20x30")):
        with pytest.raises(InputError, match=message):
            Predictor(trained[1], boxes=coco_file(*file, size=(20, 30)))("a/x.jpg")


@pytest.mark.parametrize("name", ["predictions.jsonl", "predictions.coco.json", "mot/clip.txt"])
def test_our_results_serve_as_boxes(trained, finished, clip, photo, name):
    source = photo[0] if "coco" in name else clip[0]
    formats = "--format " + ("coco" if "coco" in name else "mot")
    command(
        "predict", finished["detection"][1], source, "--out-dir first --min-score 0.02", formats
    )
    command("predict", trained[1], source, "--out-dir out --no-draw --boxes", f"first/{name}")
    first, second = (
        [own["box"] for line in lines(d) for own in line["instances"]] for d in ("first", "out")
    )
    assert first
    np.testing.assert_allclose(second, first, atol=0.02)


def test_the_default_follows_what_the_model_is_for(trained, photo, monkeypatch):
    monkeypatch.setattr(hub_detector, "find_spec", lambda name: None)
    message = failure("predict", trained[1], photo[0], "--out-dir out")
    assert all(word in message for word in ("mmvitpose[hub]", "--boxes whole", "--detector"))

    model = init_model(None, trained[1])
    model.dataset_meta["keypoint_id2name"][0] = "tail_base"
    with pytest.raises(InputError, match="needs a box"):
        Predictor(model)(photo[0])
    model.cfg.test_dataloader.dataset.whole_frame = True
    height, width = cv2.imread(str(photo[0])).shape[:2]
    assert Predictor(model)(photo[0]).boxes.tolist() == [[0, 0, width - 1, height - 1]]


def test_an_mmdet_detector_gives_mmdets_boxes(trained, photo):
    from mmdet.apis import inference_detector, init_detector
    from mmengine.registry import DefaultScope

    Path("rtmdet.py").write_text(
        "_base_ = 'mmdet::rtmdet/rtmdet_tiny_8xb32-300e_coco.py'\n"
        "model = dict(backbone=dict(init_cfg=None), test_cfg=dict(score_thr=0, nms_pre=50))\n"
    )
    with DefaultScope.overwrite_default_scope("mmdet"):
        stock = init_detector("rtmdet.py", device="cpu")
        stock.bbox_head.rtm_cls[0].bias.data[0] = 3  # people
        stock.bbox_head.rtm_reg[0].bias.data[:] = 2
        wanted = inference_detector(stock, str(photo[0])).pred_instances
    torch.save(dict(state_dict=stock.state_dict()), "rtmdet.pth")
    found = Predictor(trained[1], detector="rtmdet.pth", detector_config="rtmdet.py")(photo[0])
    wanted = wanted.bboxes[(wanted.labels == 0) & (wanted.scores >= 0.5)]
    assert len(wanted)
    np.testing.assert_allclose(found.boxes, wanted, atol=1e-3)

    text = Path("rtmdet.py").read_text() + "test_dataloader = dict(dataset=dict(_delete_=True, "
    Path("voc.py").write_text(f"{text}type='VOCDataset', pipeline=_base_.test_pipeline))")
    named = Predictor(trained[1], detector="rtmdet.pth", detector_config="voc.py").describe()
    assert named["categories"] == {"person": 15}

    other = "yolox_tiny_8xb8-300e_coco.py"
    with pytest.raises(InputError, match="--detector-config"):
        Predictor(trained[1], detector="rtmdet.pth", detector_config=other)(photo[0])


def test_a_hub_detector_gives_the_boxes_of_transformers_pipeline(trained, photo):
    from transformers import YolosConfig, YolosForObjectDetection, YolosImageProcessor, pipeline

    sizes = dict(hidden_size=16, num_hidden_layers=1, num_attention_heads=2, intermediate_size=16)
    config = YolosConfig(**sizes, initializer_range=0.5, id2label={0: "dog", 1: "person"})
    model = YolosForObjectDetection(config)
    model.class_labels_classifier.layers[-1].bias.data[-1] = -99  # "no object"
    model.save_pretrained("yolos")
    YolosImageProcessor(size=dict(shortest_edge=64, longest_edge=128)).save_pretrained("yolos")
    wanted = pipeline("object-detection", "yolos")(str(photo[0]), threshold=0.2)
    options = dict(detector="yolos", classes=["Dog", "person"], min_score=0.2, precision="fp32")
    found = Predictor(trained[1], **options)(photo[0])
    assert len(found.boxes) > 3
    for score, label in zip(found.scores, found.labels, strict=True):
        assert any(own["label"] == label and abs(own["score"] - score) < 1e-3 for own in wanted)


def test_a_person_model_finds_the_person_in_a_plain_photo(trained):
    shutil.copy(get_sample_data("grace_hopper.jpg", asfileobj=False), "portrait.jpg")
    try:
        execute(
            "mmvitpose", "predict", trained[1], "portrait.jpg", "--out-dir out", HF_HUB_OFFLINE="0"
        )
    except AssertionError as error:
        if "Cannot download" in str(error):
            pytest.skip("the hub cannot be reached")
        raise
    (person,) = lines()[0]["instances"]
    left, top, right, bottom = person["box"]
    assert left < 100 < 400 < right
    assert top < 60 < 560 < bottom


def test_unnamed_boxes_count_as_people_and_an_empty_file_is_refused(trained, photo):
    boxes = [dict(box=photo[1], label=own) for own in (" Person ", None, "dog")]
    Path("a.jsonl").write_text(json.dumps(dict(source=photo[0].name, instances=boxes)))
    assert Predictor(trained[1], boxes="a.jsonl")(photo[0]).labels.tolist() == ["Person", "object"]
    Path("a.txt").touch()
    assert "no boxes" in failure("predict", trained[1], photo[0], "--out-dir out --boxes a.txt")


def test_boxes_of_another_size_end_a_video_at_its_first_frame(trained, clip):
    entry = dict(source="clip.mp4", frame=0, width=7, height=7, instances=[])
    Path("a.jsonl").write_text(json.dumps(entry))
    (only,) = Predictor(trained[1], boxes="a.jsonl").stream(clip[0], strict=False)
    assert "for 7x7" in only.error
