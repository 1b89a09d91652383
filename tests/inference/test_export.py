import json
from pathlib import Path

import cv2
import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from PIL import Image
from torch import nn

from mmvitpose import InputError, Predictor, embed, init_model
from mmvitpose.checkpoints.sources import locate
from mmvitpose.datasets.transforms import to_planes
from mmvitpose.inference.export import onnx_export
from mmvitpose.inference.export.quantising import SubpixelConv
from mmvitpose.models.exported.pose import PoseGraph
from tests.support import (
    ROOT,
    assert_matches,
    command,
    failure,
    lines,
    metrics,
    refusal,
    run,
    save_untrained,
    write_config,
)


def answers(path, images, **more):
    """With ONNX Runtime alone, for BGR images."""
    inputs = dict(more, images=np.ascontiguousarray(np.stack(images)[..., ::-1]))
    return onnxruntime.InferenceSession(path).run(None, inputs)


def test_a_pose_file_tests_predicts_and_runs_alone(trained, photo, tiny, tmp_path):
    command("export", trained[1], "-o", "pose.onnx")
    onnx.checker.check_model("pose.onnx")
    content = Path("pose.onnx").read_bytes()
    assert not any(str(own).encode() in content for own in (ROOT, tmp_path.parent))

    run("test", trained[0], "pose.onnx", "--boxes gt --work-dir test")
    assert metrics("test") == pytest.approx(metrics(trained[1]), abs=0.01)
    ours, theirs = (Predictor(own, precision="fp32")(*photo) for own in (trained[1], "pose.onnx"))
    np.testing.assert_allclose(theirs.keypoints, ours.keypoints, atol=0.05)

    crop = cv2.resize(cv2.imread(str(photo[0])), (64, 96))
    unpadded = {"test_dataloader.dataset.pipeline.1.padding": 1}
    wanted = Predictor(trained[1], cfg_options=unpadded, precision="fp32")(crop, [0, 0, 63, 95])
    for count in (1, 3):
        keypoints, scores = answers("pose.onnx", [crop] * count)
        assert scores.shape == (count, 17)
        assert np.median(abs(keypoints - wanted.keypoints)) < 0.5

    assert "48x64 pixels" in refusal("test", tiny, "pose.onnx", "--boxes gt")
    assert "only predicts" in refusal("train", tiny, "--cfg-options load_from=pose.onnx")
    assert "built in" in failure("predict", "pose.onnx", photo[0], "--out-dir out --no-flip")
    assert "--force" in failure("export", trained[1], "-o", "pose.onnx")


def test_int8_is_smaller_and_prints_what_a_test_then_gives(trained, capsys):
    command("export", trained[1], "-o", "small.onnx", "--int8")
    printed = capsys.readouterr().out
    run("test", trained[0], "small.onnx", "--boxes gt --work-dir test")
    before, after = metrics(trained[1])["coco/AP"], metrics("test")["coco/AP"]
    assert f"coco/AP: {before:.4f} in float32, {after:.4f} in int8." in printed
    weights = [own for own in onnx.load("small.onnx").graph.initializer if np.prod(own.dims) > 4000]
    assert sum(own.data_type == onnx.TensorProto.INT8 for own in weights) == 10
    assert [
        path.name for path in Path().iterdir() if "onnx" in path.name or path.name[0] == "."
    ] == ["small.onnx"]


def test_a_reid_file_takes_cameras_or_none(finished, market, monkeypatch):
    config, checkpoint = finished["reid"]
    command("export", checkpoint, "-o", "reid.onnx")
    model = init_model(None, checkpoint)
    crops = [
        cv2.resize(cv2.imread(str(own)), (32, 64)) for own in sorted(market.glob("query/*"))[:3]
    ]
    for camera, rows in ((None, {}), (model.cameras.names[1], dict(cameras=np.array([1] * 3)))):
        wanted = embed(model, crops, camera)
        np.testing.assert_allclose(answers("reid.onnx", crops, **rows)[0], wanted, atol=1e-4)
    run("test", config, "reid.onnx", "--work-dir test")
    assert metrics("test") == pytest.approx(metrics(checkpoint), abs=0.01)


def test_a_segmentation_file_takes_any_size(finished, parts, capsys):
    config, checkpoint = finished["segmentation"]
    command("export", checkpoint, "-o", "parts.onnx", "--int8 --data-root", parts)
    assert "seg/mIoU" in capsys.readouterr().out
    model, image = init_model(None, checkpoint), cv2.imread(str(parts / "images/val/1.jpg"))
    for own in (image, image[:48, :48], image[:17]):
        logits = model(model.data_preprocessor.normalise(to_planes(own.copy()))[None])
        assert (answers("parts.onnx", [own])[0] == logits.argmax(1).numpy()).mean() > 0.95
    run("test", config, "parts.onnx", "--work-dir test")
    assert metrics("test") == pytest.approx(metrics(checkpoint), abs=0.02)
    command("predict", "parts.onnx", parts / "images/val", "--out-dir out")
    assert len(lines()) == 5


def test_transpose_and_windows_export(transpose, tiny, capsys):
    windows = {
        "model.backbone.attention": dict(window=(2, 2), shift=True, pool=True, relative=True)
    }
    for name, config, options in (("transpose", transpose, {}), ("windows", tiny, windows)):
        command(
            "export",
            save_untrained(config, f"{name}.pth", **options),
            "-o",
            f"{name}.onnx",
            "--no-flip",
        )
        assert "100.0% of the keypoint scores" in capsys.readouterr().out


def test_a_graph_that_differs_is_not_saved(trained, monkeypatch):
    monkeypatch.setattr(
        PoseGraph, "normalise", lambda self, images: images.permute(0, 3, 1, 2) / 255
    )
    assert "differs from PyTorch" in failure("export", trained[1], "-o", "out/pose.onnx")
    assert not list(Path("out").iterdir())
    with pytest.raises(InputError, match="without `--int8`"):
        onnx_export._compare({"coco/AP": 0.7}, {"coco/AP": 0.6})


def test_what_cannot_be_exported_or_read_is_named(finished, trained, photo):
    assert "cannot be exported" in failure("export", finished["detection"][1], "-o", "a.onnx")
    assert "--data-root" in failure("export", trained[1], "-o", "a.onnx", "--int8 --data-root none")
    Path("text.onnx").write_text("text")
    assert "no ONNX model" in failure("predict", "text.onnx", photo[0], "--out-dir out")


def test_a_stored_dataset_cannot_import_or_write(trained, monkeypatch):
    Path("planted.py").write_text("open('ran', 'w')")
    monkeypatch.syspath_prepend(".")
    for section, change in (
        ("val_evaluator", dict(type="DumpResults", out_file_path="ran.pkl")),
        ("train_dataloader", dict(dataset=dict(type="planted.Dataset"))),
    ):
        content = torch.load(locate(trained[1]))
        content["config"][section] = change
        torch.save(content, "changed.pth")
        assert "may not ask for" in failure("export", "changed.pth", "-o", "a.onnx", "--int8")
    assert not list(Path().glob("ran*"))


def test_a_subpixel_convolution_is_the_transposed_one():
    layer, maps = nn.ConvTranspose2d(5, 3, 4, 2, 1), torch.randn(2, 5, 4, 7)
    assert_matches(SubpixelConv(layer)(maps), layer(maps))


@pytest.mark.parametrize("head", ["type='ClassicHead'", "type='SimpleHead'"])
def test_transformers_loads_the_hub_layout(tiny, photo, tmp_path, head):
    from transformers import AutoProcessor, VitPoseForPoseEstimation

    head = f"model = dict(head=dict(_delete_=True, in_channels=32, out_channels=17, {head}))"
    checkpoint = save_untrained(write_config(tmp_path, head, base=tiny), "plain.pth")
    command("export", checkpoint, "-o", "hub", "--hugging-face")
    theirs, report = VitPoseForPoseEstimation.from_pretrained("hub", output_loading_info=True)
    assert not any(report.values())
    model, image = init_model(None, checkpoint), Image.open(photo[0]).resize((48, 64))
    processor = AutoProcessor.from_pretrained("hub")
    pixels = processor(
        image, [[[0, 0, 1, 1]]], do_affine_transform=False, return_tensors="pt"
    ).pixel_values
    ours = model.data_preprocessor.normalise(to_planes(np.array(image)).flip(0))[None]
    assert_matches(theirs(pixels).heatmaps, model(ours, None))
    assert Predictor("hub").task.names == list(theirs.config.id2label.values())

    settings = json.loads(Path("hub/config.json").read_text())
    assert "hf://" not in json.dumps(settings)


def test_a_public_hub_model_needs_no_config(photo):
    from transformers import VitPoseBackboneConfig, VitPoseConfig, VitPoseForPoseEstimation

    backbone = VitPoseBackboneConfig(hidden_size=384, out_indices=[12])
    VitPoseForPoseEstimation(
        VitPoseConfig(backbone_config=backbone, num_labels=17)
    ).save_pretrained("hub")
    command("predict", "hub", photo[0], "--out-dir out --boxes whole")
    assert json.loads(Path("out/model.json").read_text())["keypoints"][1] == "left_eye"


def test_a_model_that_transformers_lacks_is_refused(trained):
    assert "decoder of other sizes" in failure("export", trained[1], "-o", "hub", "--hugging-face")
