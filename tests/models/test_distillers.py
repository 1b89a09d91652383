from pathlib import Path

import numpy as np
import pytest
import torch
from mmpose.codecs import MSRAHeatmap

from mmvitpose import init_model
from mmvitpose.checkpoints import read_checkpoint
from mmvitpose.models import Distiller, Teacher, UDPCodec
from mmvitpose.registry import MODELS
from mmvitpose.structures import PoseBatch
from tests.support import (
    ROOT,
    assert_matches,
    assert_same_weights,
    distiller_options,
    metrics,
    refusal,
    run,
    write_config,
)

SAME_SHAPE = "model.backbone.img_size=48,32"  # the teacher's crops are 96x64


def test_the_token_alone_is_trained_and_saved(trained, token):
    checkpoint = read_checkpoint(token[1])
    assert list(checkpoint.weights) == ["knowledge_token"]
    assert len(checkpoint.content["optimizer"]["state"]) == 1
    earlier = read_checkpoint(token[1] / "epoch_1.pth").weights["knowledge_token"]
    assert not torch.equal(earlier, checkpoint.weights["knowledge_token"])

    # The run's score repeats with the teacher's weights from its own file: they did not move.
    run("test", *token, "--boxes gt --work-dir test")
    assert metrics("test") == metrics(token[1])
    assert metrics("test")["coco/AP"] > 0.5 * metrics(trained[1])["coco/AP"]


def test_the_token_gets_no_position_and_is_removed_before_the_reshape(token):
    model, images = init_model(*token), torch.randn(2, 3, 96, 64)
    backbone = model.backbone
    tokens = torch.cat(
        [backbone.embed(images).flatten(1, 2), model.knowledge_token.expand(2, 1, -1)], 1
    )
    for block in backbone.layers:
        tokens = block(tokens)
    expected = model.head([backbone.norm(tokens[:, :-1]).mT.unflatten(2, (6, 4))])
    assert_matches(model.train()(images, None), expected)


@pytest.mark.parametrize("kind", ["OutputDistiller", "TokenDistiller", "OutputTokenDistiller"])
def test_a_student_resumes_and_tests_as_a_plain_model(tiny, trained, token, kind):
    options = ["--cfg-options", SAME_SHAPE, *distiller_options(kind, trained[1], token[1])]
    run("train", tiny, "--epochs 2 --work-dir whole", *options)
    run("train", tiny, "--epochs 2 --work-dir rest --resume whole/epoch_1.pth", *options)
    assert_same_weights("whole", "rest")

    saved, plain = read_checkpoint("whole"), init_model(tiny)
    assert ("loss_teacher" in saved.content["history"]["train"][0]) == ("Output" in kind)
    assert len(saved.content["optimizer"]["state"]) == len(list(plain.parameters()))
    added = saved.weights.keys() - plain.state_dict().keys()
    assert added == ({"backbone.extra_tokens"} if "Token" in kind else set())
    if added:  # halving the width averages neighbouring channels
        learned = read_checkpoint(token[1]).weights["knowledge_token"]
        torch.testing.assert_close(saved.weights[added.pop()], learned.view(1, 1, 32, 2).mean(3))

    run("test", tiny, "whole", "--boxes gt --work-dir test --cfg-options", SAME_SHAPE)
    assert metrics("test") == metrics("whole")
    run("train", tiny, "--epochs 1 --work-dir more", *options, "load_from=whole")
    assert [value.shape for value in read_checkpoint("more").weights.values()] == [
        value.shape for value in saved.weights.values()
    ]
    alone = init_model(None, "whole")
    assert alone.distiller is None
    assert (alone.backbone.extra_tokens is not None) == ("Token" in kind)


def taught_by(teacher, config, **options):
    distiller = dict(type="OutputDistiller", teacher=dict(checkpoint="teacher"))
    student = init_model(config, cfg_options={"model.distiller": distiller, **options})
    student.distiller.teacher.take(teacher, student, student.dataset_meta, (64, 96))
    return student


def test_the_teacher_sees_the_same_pixels_in_its_own_normalisation(trained):
    teacher = init_model(*trained)
    other = dict(mean=[10, 20, 30], std=[40, 50, 60], bgr_to_rgb=False)
    student = taught_by(teacher, trained[0], **{"model.data_preprocessor": other})
    pixels = dict(inputs=torch.randint(256, (2, 3, 96, 64), dtype=torch.uint8))
    own, taught = (
        model(model.data_preprocessor(pixels)["inputs"], None) for model in (student, teacher)
    )
    labels = PoseBatch(torch.rand(2, 17, 2), torch.zeros(2, 17), [{}] * 2)
    losses = student.loss(student.data_preprocessor(pixels)["inputs"], labels)
    assert losses["loss_kpt"] == 0  # keypoint weights apply to the labels' term only
    assert_matches(losses["loss_teacher"], (own - taught).square().mean())


def test_a_stock_teacher_without_udp_has_its_peaks_moved_to_the_students_grid(tmp_path, trained):
    stock = "mmpose::body_2d_keypoint/topdown_heatmap/coco/td-hm_res50_8xb64-210e_coco-256x192.py"
    small = {"model.backbone.depth": 18, "model.head.in_channels": 512}
    teacher = init_model(write_config(tmp_path, base=stock), cfg_options=small)
    student = init_model(trained[0])
    holder = Teacher("stock")
    holder.take(teacher, student, student.dataset_meta, (96, 128))
    images = torch.randn(1, 3, 128, 96)
    assert holder.heatmaps(images, (32, 24)).shape == (1, 17, 32, 24)

    points = np.random.default_rng(0).uniform(30, 160, (1, 17, 2))
    codec = MSRAHeatmap((192, 256), (48, 64), sigma=3, unbiased=True)
    teacher.head.forward = lambda _: torch.from_numpy(codec.encode(points)["heatmaps"])[None]
    found, _ = UDPCodec().decode(holder.heatmaps(images, (32, 24)))
    np.testing.assert_allclose(found.numpy() * (191, 255), points, atol=0.3)


@MODELS.register_module(force=True)
class FeatureDistiller(Distiller):
    def __init__(self, teacher):
        super().__init__()
        self.teacher = Teacher(**teacher)
        self.project = torch.nn.Conv2d(32, 64, 1)

    def extra_losses(self, images, features, heatmaps):
        taught = self.teacher.features(images)[-1]
        return {"loss_features": (self.project(features[-1]) - taught).square().mean()}


def test_a_subclass_trains_parameters_of_its_own(tiny, trained):
    options = (
        f"model.distiller.type=FeatureDistiller model.distiller.teacher.checkpoint={trained[1]}"
    )
    run(
        "train",
        tiny,
        f"--epochs 2 --work-dir run --cfg-options model.backbone.img_size=96,64 {options}",
    )
    first, last = (
        read_checkpoint(f"run/epoch_{n}.pth").weights["distiller.project.weight"] for n in (1, 2)
    )
    assert not torch.equal(first, last)
    assert init_model(None, "run").distiller is None


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("model.backbone.attention.window=2", "A knowledge token cannot be used with windows"),
        ("model.backbone.img_size=64,64", "crops of 96x64 and the student of 64x64"),
        ("train_dataloader.dataset.type=AP10KDataset", "needs the student's keypoints"),
        ("model.distiller.teacher.checkpoint=absent", "`model.distiller.teacher`. The checkpoint"),
        ("model.distiller.teacher.checkpont=a", "`model.distiller.teacher.checkpont`"),
        ("model.distiller.token={teacher}", "holds no knowledge token"),
        ("load_from={token}", "holds a knowledge token alone"),
    ],
)
def test_bad_combinations_are_refused_before_training(tiny, trained, token, option, message):
    options = distiller_options("OutputTokenDistiller", trained[1], token[1])
    option = option.format(teacher=trained[1], token=token[1])
    assert message in refusal("train", tiny, "--cfg-options", SAME_SHAPE, *options, option)


def test_the_example_distiller_trains(trained):
    options = [f"model.distiller.teacher.checkpoint={trained[1]}", "model.backbone.img_size=96,64"]
    options += ["train_dataloader.dataset.num_images=4"]
    config = ROOT / "projects/example/distill_example.py"
    run("train", config, "--epochs 1 --no-validate --work-dir run --cfg-options", *options)
    assert read_checkpoint("run").content["history"]["train"][0]["loss_teacher"] > 0


def test_a_student_with_a_token_trains_in_bf16_with_weight_averaging(tiny, trained, token):
    config = write_config(Path(), "custom_hooks = [dict(type='EMAHook')]", base=tiny)
    options = distiller_options("OutputTokenDistiller", trained[1], token[1])
    run(
        "train",
        config,
        "--epochs 1 --precision bf16 --work-dir run --cfg-options",
        SAME_SHAPE,
        *options,
    )
    assert init_model(None, "run").backbone.extra_tokens.shape == (1, 1, 32)
