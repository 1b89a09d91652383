import copy

import pytest
import torch
from mmpose.engine.optim_wrappers import LayerDecayOptimWrapperConstructor
from torch import nn

from mmvitpose import InputError, init_model
from mmvitpose.checkpoints import read_checkpoint
from mmvitpose.config import read_config, resolve_config, set_epochs
from mmvitpose.engine import PrecisionOptimWrapper, Runner
from mmvitpose.engine.layer_decay import parameter_groups
from mmvitpose.engine.memory import checkpoint_activations
from mmvitpose.engine.precision import Precision
from tests.support import TINY_MODEL, assert_same_weights, metrics, run, write_config


def settings(model, groups):
    found = {
        id(p): (group["lr"], group["weight_decay"]) for group in groups for p in group["params"]
    }
    return {name: pytest.approx(found[id(p)]) for name, p in model.named_parameters()}


def test_layer_decay_equals_mmposes_even_inside_a_wrapper(tiny):
    model = init_model(tiny, cfg_options={"model.backbone.depth": 12})
    optimizer = dict(optimizer=dict(type="AdamW", lr=1.0, weight_decay=0.1))
    theirs = []
    options = dict(num_layers=12, layer_decay_rate=0.75)
    LayerDecayOptimWrapperConstructor(optimizer, options).add_params(theirs, model)
    ours = settings(model, parameter_groups(nn.ModuleDict({"student": model}), 1.0, 0.1, 0.75))
    assert {name: value.expected for name, value in ours.items()} == settings(model, theirs)
    assert ours["backbone.pos_embed"] == (0.75**13, 0)


def test_custom_keys_multiply_and_must_match(tiny):
    model = init_model(tiny)
    groups = parameter_groups(model, 1.0, 0.1, 0.5, {"head": dict(lr_mult=4, decay_mult=2)})
    assert settings(model, groups)["head.final_layer.weight"] == (4, 0.2)
    with pytest.raises(InputError, match="`haed`"):
        parameter_groups(model, 1.0, 0.1, 0.5, {"haed": dict(lr_mult=4)})


@pytest.fixture
def paper_recipe(coco, tmp_path):
    lines = TINY_MODEL, f"data_root = {str(coco)!r}"
    return write_config(tmp_path, *lines, base="mmvitpose::vitpose_b_coco.py")


def rates(config, epochs=None, **options):
    """The head's learning rate at every step, and the steps in an epoch."""
    config = read_config(config)
    if epochs:
        set_epochs(config, epochs)
    runner = Runner.from_cfg(resolve_config(config, {"work_dir": "run", **options}))
    length = len(runner.train_dataloader)
    runner._build_optimisation()
    runner.optim_wrapper.step()
    values = []
    for step in range(1, runner.max_iters + 1):
        values.append(max(group["lr"] for group in runner.optim_wrapper.optimizer.param_groups))
        for scheduler in runner.param_schedulers:
            if not scheduler.by_epoch or step % length == 0:
                scheduler.step()
    return values, length


@pytest.mark.parametrize("epochs", [210, 10, 1, 420])
def test_epochs_rescales_warm_up_and_milestones(paper_recipe, epochs):
    values, length = rates(paper_recipe, epochs, **{"auto_scale_lr.base_batch_size": 4})
    warm_up = max(2, round(500 * epochs / 210))
    drops = [round(milestone / 210 * epochs * length) for milestone in (170, 200)]
    expected = [
        5e-4 * min(1, 0.001 + 0.999 * step / (warm_up - 1)) * 0.1 ** sum(step >= d for d in drops)
        for step in range(epochs * length)
    ]
    assert values == pytest.approx(expected)


@pytest.mark.parametrize(
    ("options", "factor"),
    [
        ({}, (4 / 512) ** 0.5),
        ({"optim_wrapper.accumulative_counts": 2}, (8 / 512) ** 0.5),
        ({"auto_scale_lr.enable": True}, 4 / 512),
        ({"optim_wrapper.optimizer": dict(_delete_=True, type="SGD", lr=5e-4)}, 4 / 512),
        ({"auto_scale_lr": None}, 1),
    ],
)
def test_the_rate_follows_the_total_batch(paper_recipe, options, factor):
    values, _ = rates(paper_recipe, 10, **options)
    assert max(values) == pytest.approx(5e-4 * factor)


def test_accumulating_two_half_batches_equals_one_whole(tiny):
    options = [
        *("model.backbone.drop_path_rate=0", "model.head.deconv_out_channels=[]"),  # no BatchNorm
        *("train_dataloader.dataset.indices=16", "param_scheduler=None"),
        "optim_wrapper.optimizer.eps=1e-3",
    ]
    for batch, counts in ((8, 1), (4, 2)):
        run(
            "train",
            tiny,
            "--epochs 2 --no-validate --batch-size",
            batch,
            "--work-dir",
            batch,
            "--precision fp32 --cfg-options",
            f"optim_wrapper.accumulative_counts={counts}",
            *options,
        )
    torch.testing.assert_close(*(read_checkpoint(name).weights for name in "84"), rtol=0, atol=1e-6)


def test_activation_checkpointing_changes_nothing_but_what_is_kept(tiny):
    for flag in (False, True):
        run(
            "train",
            tiny,
            "--epochs 1 --no-validate --work-dir",
            flag,
            "--cfg-options",
            f"activation_checkpointing={flag}",
        )
    assert_same_weights("False", "True")

    def kept(flag):
        backbone, sizes = init_model(tiny).backbone, []
        checkpoint_activations(backbone, flag)
        with torch.autograd.graph.saved_tensors_hooks(
            lambda t: sizes.append(t.numel()), lambda _: 0
        ):
            backbone.encode(torch.randn(8, 12, 32, requires_grad=True))
        return sum(sizes)

    assert kept(True) < kept(False) / 8


@pytest.mark.parametrize("precision", ["bf16", "fp16"])
def test_half_precision_steps_as_float32_does(precision):
    start, inputs, steps = nn.Linear(16, 4), torch.randn(8, 16), []
    for name in (precision, "fp32"):
        model = copy.deepcopy(start)
        optimizer = torch.optim.SGD(model.parameters(), lr=1)
        wrapper = PrecisionOptimWrapper(
            name, "cpu", optimizer=optimizer, clip_grad=dict(max_norm=0.1)
        )
        with wrapper.optim_context(model):
            outputs = model(inputs)
        wrapper.update_params(outputs.float().square().mean())
        steps.append(model.weight - start.weight)
    assert not torch.equal(*steps)
    torch.testing.assert_close(*steps, rtol=0, atol=1e-3)


def test_bf16_trains_and_tests_close_to_float32(tiny, trained):
    run("train", tiny, "--epochs 1 --precision bf16 --work-dir run")
    assert read_checkpoint("run").weights["backbone.pos_embed"].dtype == torch.float32
    run("test", *trained, "--precision bf16 --boxes gt --work-dir test")
    assert metrics("test")["coco/AP"] == pytest.approx(metrics(trained[1])["coco/AP"], abs=0.03)


@pytest.mark.parametrize(
    ("device", "native", "expected"),
    [
        ("cpu", True, "bf16"),
        ("cpu", False, "fp32"),
        ("cuda", True, "bf16"),
        ("cuda", False, "fp16"),
    ],
)
def test_auto_precision_follows_the_hardware(monkeypatch, device, native, expected):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": native})
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda including_emulation: native)
    assert Precision.choose("auto", device).name == expected


@pytest.mark.parametrize("epochs", [10, 100])
def test_the_cosine_spans_whatever_max_epochs_is(tiny, epochs):
    values, _ = rates(tiny, **{"train_cfg.max_epochs": epochs, "auto_scale_lr": None})
    assert values[len(values) // 2] == pytest.approx(5 * 4e-4 / 2)
