import copy
import math
from pathlib import Path

import pytest
import timm
import torch
from mmengine.registry import DefaultScope
from mmpose.registry import MODELS
from torch import nn

from benchmarks.transpose_peer import MaterialisedTransPose
from mmvitpose import InputError, init_model
from mmvitpose.checkpoints import read_checkpoint
from mmvitpose.engine.compilation import compile_blocks
from mmvitpose.engine.inference import inference_copy
from mmvitpose.engine.memory import checkpoint_activations
from mmvitpose.engine.precision import Precision
from mmvitpose.layers import normalised_sine_positions
from mmvitpose.models import BilinearHead, TransPose
from tests.support import (
    ROOT,
    assert_matches,
    assert_same_weights,
    metrics,
    parameters,
    refusal,
    run,
    scrambled,
)

RESNET = dict(type="ResNetStem", depth=18, stem_channels=8, base_channels=8)
HRNET = dict(type="HRNetStem", width=4)
SMALL = dict(img_size=(64, 48), width=16, depth=2, num_heads=2, hidden_width=24)


@pytest.mark.parametrize(
    ("name", "count"),
    dict(r_a3=4998737, r_a4=5788497, h_s=7822673, h_a4=17011217, h_a6=17160785).items(),
)
def test_parameter_counts(name, count):
    assert parameters(f"transpose_{name}_coco.py") == count


@pytest.mark.parametrize("positions", ["sine", "learnable", "none"])
@pytest.mark.parametrize("size", [(64, 48), (40, 72)])
def test_features_and_gradients_equal_pytorchs_own_attention(positions, size):
    ours = scrambled(TransPose(RESNET, positions=positions, **SMALL))
    plain = MaterialisedTransPose(RESNET, positions=positions, **SMALL).eval()
    plain.load_state_dict(ours.state_dict())
    images, results = torch.randn(2, 3, *size), []
    for model in (ours, plain):
        (features,) = model(images)
        results.append([features, *torch.autograd.grad(features.sin().mean(), model.parameters())])
    torch.testing.assert_close(*results, rtol=1e-3, atol=1e-5)


def test_dropout_is_as_strong_as_pytorchs():
    ours = scrambled(TransPose(RESNET, dropout=0.3, **SMALL))
    plain = MaterialisedTransPose(RESNET, dropout=0.3, **SMALL)
    plain.load_state_dict(ours.state_dict())
    images = torch.randn(1, 3, 32, 24).expand(1500, -1, -1, -1)
    with torch.no_grad():
        spreads = [model.train()(images)[0].var(0).mean().item() for model in (ours, plain)]
    assert spreads[0] == pytest.approx(spreads[1], rel=0.02)


def test_positions_can_go_to_the_first_layer_alone():
    model = scrambled(TransPose(RESNET, position_layers="first", **SMALL))
    tokens = torch.randn(1, 3, 2, 16)
    expected = model.layers[1](model.layers[0](tokens, positions=model.position_table((3, 2))))
    torch.testing.assert_close(model.encode(tokens), expected)


def test_the_sine_table_by_its_formula():
    table = normalised_sine_positions((5, 3), 12)[0]
    for row, column, k in [(0, 0, 0), (4, 2, 5), (2, 1, 3), (3, 0, 4)]:
        wave, divisor = (math.sin, math.cos)[k % 2], 10000 ** (2 * (k // 2) / 6)
        expected = [
            wave(2 * math.pi * turn / divisor) for turn in ((row + 1) / 5, (column + 1) / 3)
        ]
        assert table[row, column, k::6].tolist() == pytest.approx(expected, abs=1e-5)


def test_the_bilinear_head_upsamples_and_then_convolves():
    head, features = scrambled(BilinearHead(6, 3)), torch.randn(2, 6, 4, 3)
    expected = head.final_layer(nn.Upsample(scale_factor=2, mode="bilinear")(features))
    torch.testing.assert_close(head([features]), expected)


@pytest.mark.parametrize("stem", [RESNET, RESNET | dict(depth=50), HRNET])
def test_testing_folds_every_batch_norm_of_a_stem(stem):
    model, images = scrambled(TransPose(stem, **SMALL)), torch.randn(2, 3, 32, 32)
    fast = inference_copy(model, Precision("fp32", "cpu"))
    assert not any(isinstance(module, nn.BatchNorm2d) for module in fast.modules())
    assert_matches(fast.embed(images), model.embed(images))


def test_compiling_and_recomputing_draw_the_same_dropout():
    model, images, results = TransPose(RESNET, **SMALL), torch.randn(2, 3, 64, 48), []
    for sped_up in (False, True):
        compile_blocks(model, sped_up and dict(backend="eager"))
        checkpoint_activations(model, sped_up)
        torch.manual_seed(0)
        results.append(torch.autograd.grad(model(images)[0].sin().sum(), model.parameters()))
    torch.testing.assert_close(*results)


def test_an_hrnet_stage_recomputes_to_the_same_gradients_and_statistics():
    start, images, results = TransPose(HRNET, dropout=0, **SMALL), torch.randn(2, 3, 32, 32), []
    for modules in (False, ["stem.stage2", "stem.stage3"]):
        checkpoint_activations(model := copy.deepcopy(start), modules)
        gradients = torch.autograd.grad(model(images)[0].sin().sum(), model.parameters())
        results.append([gradients, model.state_dict()])
    torch.testing.assert_close(*results)


def test_it_builds_inside_a_stock_mmpose_model():
    backbone = dict(type="mmvitpose.TransPose", stem=HRNET, **SMALL)
    head = dict(type="HeatmapHead", in_channels=16, out_channels=5, deconv_out_channels=None)
    with DefaultScope.overwrite_default_scope("mmpose"):
        model = MODELS.build(dict(type="TopdownPoseEstimator", backbone=backbone, head=head))
    assert model(torch.randn(2, 3, 32, 48), None).shape == (2, 5, 8, 12)


def test_it_trains_in_bf16():
    model, images, results = TransPose(RESNET, dropout=1e-6, **SMALL), torch.randn(4, 3, 64, 48), []
    for precision in ("fp32", "bf16"):
        with Precision(precision, "cpu").autocast():
            loss = model(images)[0].float().sin().sum()
        results.append(torch.autograd.grad(loss, model.layers[0].attn.qkv.weight)[0])
    assert torch.cosine_similarity(results[0].flatten(), results[1].flatten(), 0) > 0.98


@pytest.mark.parametrize(
    ("name", "stem", "last"),
    [
        ("resnet50", dict(type="ResNetStem"), "layer2"),
        ("hrnet_w18", dict(type="HRNetStem", width=18), "stage3"),
    ],
)
def test_a_stem_starts_from_timms_classifier(name, stem, last):
    classifier, seen = timm.create_model(name).eval(), []
    for norm in classifier.modules():
        if isinstance(norm, nn.BatchNorm2d):
            nn.init.uniform_(norm.weight, 0.3, 0.6)  # timm starts some at 0, which hides a branch
    timm.models._hub.save_for_hf(classifier, "hub", safe_serialization=True)
    model = TransPose(stem, **SMALL, init_cfg=dict(type="Pretrained", checkpoint="hub"))
    model.init_weights()
    getattr(classifier, last)[-1].register_forward_hook(
        lambda *args: seen.append(copy.copy(args[2]))
    )
    images = torch.randn(1, 3, 64, 64)
    with torch.no_grad():
        classifier.forward_features(images)
        expected = seen[0][0] if last == "stage3" else seen[0]
        assert_matches(model.eval().stem(images)[0], expected)


@pytest.mark.parametrize(
    ("name", "message"), [("resnet34", "Left over"), ("vit_tiny_patch16_224", "Missing")]
)
def test_another_classifier_is_refused(name, message):
    torch.save(timm.create_model(name).state_dict(), "start.pth")
    stem = dict(type="ResNetStem", depth=18)
    with pytest.raises(InputError, match=message):
        TransPose(stem, init_cfg=dict(type="Pretrained", checkpoint="start.pth")).init_weights()


def save_official(model, table):
    names = {
        "backbone.stem.": "",
        "backbone.layers": "global_encoder.layers",
        "backbone.": "",
        "head.": "",
        "attn.qkv.": "self_attn.in_proj_",
        "attn.proj": "self_attn.out_proj",
        "mlp.fc": "linear",
    }
    weights = {} if table is None else {"pos_embedding": table.transpose(0, 1)}
    for key, tensor in model.state_dict().items():
        for ours, theirs in names.items():
            key = key.replace(ours, theirs)
        weights[key] = tensor
    weights.pop("pos_embed", None)
    torch.save(weights, "official.pth")


@pytest.mark.parametrize("positions", ["sine", "learnable", "none"])
def test_an_official_file_loads_at_any_size_and_only_with_its_positions(transpose, positions):
    def build(kind, checkpoint=None, size=(96, 72)):
        options = {"model.backbone.positions": kind, "model.backbone.img_size": size}
        return init_model(transpose, checkpoint, cfg_options=options)

    source, images = scrambled(build(positions)), torch.randn(1, 3, 128, 128)
    save_official(source, source.backbone.position_table((12, 9)))
    loaded = build(positions, "official.pth", size=(128, 128))
    assert_matches(loaded(images, None), source(images, None))
    for other in {"sine", "none"} - {positions}:
        with pytest.raises(InputError, match=f"positions={positions}"):
            build(other, "official.pth")


def test_it_resumes_exactly_teaches_learns_and_moves_to_mpii(
    transpose, tiny, trained, all_datasets, capsys
):
    student = [
        "model.distiller.type=OutputDistiller",
        f"model.distiller.teacher.checkpoint={trained[1]}",
    ]
    run("train", transpose, "--epochs 2 --work-dir whole --cfg-options", *student)
    resume = "--epochs 2 --work-dir rest --resume whole/epoch_1.pth --cfg-options"
    run("train", transpose, resume, *student)
    assert_same_weights("whole", "rest")
    run("test", transpose, "whole", "--boxes gt --work-dir test")
    assert metrics("test") == metrics("whole")
    assert "positions=sine" in refusal(
        "test", transpose, "whole", "--cfg-options model.backbone.positions=none"
    )

    teacher = "model.distiller.type=OutputDistiller model.distiller.teacher.checkpoint=whole"
    run(
        "train",
        tiny,
        f"--epochs 1 --work-dir taught --cfg-options {teacher} model.backbone.img_size=48,32",
    )
    (log,) = Path("taught").glob("*/*.log")
    assert "loss_teacher" in log.read_text()

    small = init_model(None, "whole").cfg.model
    options = [f"model.backbone.stem.{key}={value}" for key, value in small.backbone.stem.items()]
    options += [f"model.backbone.{key}={small.backbone[key]}" for key in SMALL]
    options += [
        "model.head.in_channels=32",
        "model.head.deconv_out_channels=[32]",
        "load_from=whole",
    ]
    mpii = ROOT / "projects/transpose/transfer/transpose_r_a3_mpii.py"
    run(
        "train",
        mpii,
        "--epochs 1 --work-dir mpii --data-root",
        all_datasets / "mpii",
        "--cfg-options",
        *options,
    )
    assert "last layer starts fresh" in capsys.readouterr().out
    before, after = (read_checkpoint(name).weights for name in ("whole", "mpii"))
    assert after["head.final_layer.weight"].std() < 0.002
    key = "head.deconv_layers.0.weight"
    assert 0 < (after[key] - before[key]).abs().max() < 1e-4


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("model.backbone.positions=learned", "sine, learnable, none"),
        ("model.backbone.width=30", "divides by 4"),
        ("model.backbone.num_heads=5", "5 heads"),
        ("model.backbone.width=64", "in_channels=64"),
        ("model.backbone.stem.type=ResNet", "is no stem"),
        ("model.backbone.stem.dept=3", "Did you mean `depth`"),
        ("model.distiller.type=TokenDistiller model.distiller.token=x", "needs our ViT"),
    ],
)
def test_mistakes_are_refused_at_the_start(transpose, option, message):
    assert message in refusal("train", transpose, f"--cfg-options {option}")


def test_a_missing_start_is_an_error():
    with pytest.raises(InputError, match=r"absent\.pth does not exist"):
        TransPose(RESNET, init_cfg=dict(type="Pretrained", checkpoint="absent.pth")).init_weights()


def test_hrnet_refuses_a_size_that_its_branches_cannot_share():
    with pytest.raises(InputError, match="divide by 16"):
        TransPose(HRNET, img_size=(100, 64))
