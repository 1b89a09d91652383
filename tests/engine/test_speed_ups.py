"""Each speed-up against the plain model."""

import copy

import pytest
import torch
from mmpose.models import losses
from torch import nn

from mmvitpose import init_model
from mmvitpose.engine.compilation import compile_blocks
from mmvitpose.engine.inference import inference_copy
from mmvitpose.engine.memory import checkpoint_activations
from mmvitpose.engine.precision import Precision
from mmvitpose.models import ExpertViT, KeypointMSELoss
from mmvitpose.structures import PoseBatch
from tests.support import assert_matches, execute, metrics


@pytest.mark.parametrize(("name", "tolerance"), [("fp32", 1e-5), ("bf16", 3e-2)])
def test_the_inference_copy_predicts_the_same_and_leaves_the_model_alone(trained, name, tolerance):
    model, images = init_model(*trained), torch.randn(2, 3, 96, 64)
    expected, before = model(images, None), copy.deepcopy(model.state_dict())
    precision = Precision(name, "cpu")
    fast = inference_copy(model.train(), precision)
    with precision.autocast():
        assert_matches(fast(images, None).float(), expected, tolerance)
    assert not any(isinstance(module, nn.BatchNorm2d) for module in fast.modules())
    torch.testing.assert_close(model.state_dict(), before, rtol=0, atol=0)
    assert model.training
    assert all(weight.requires_grad for weight in model.parameters())


def test_compiled_blocks_give_the_same_gradients_from_a_few_graphs(tiny):
    graphs, results = [], []
    backbone = init_model(tiny, cfg_options={"model.backbone.depth": 12}).backbone.train()
    for options in (False, dict(backend=lambda graph, _: graphs.append(graph) or graph)):
        compile_blocks(backbone, options)
        torch.manual_seed(0)
        (features,) = backbone(torch.randn(16, 3, 64, 48))
        results.append(torch.autograd.grad(features.pow(3).sum(), backbone.parameters()))
    torch.testing.assert_close(*results)
    assert 2 < len(graphs) < 8  # for 24 branches, at several batch sizes


def test_windows_and_experts_compile_and_recompute_to_the_same_gradients():
    attention = dict(window=(2, 2), shift=True, pool=True, relative=True)
    backbone = ExpertViT(
        "ab", width=16, depth=2, num_heads=2, attention=attention, drop_path_rate=0.3
    )
    results = []
    for sped_up in (False, True):
        compile_blocks(backbone, sped_up and dict(backend="eager"))
        checkpoint_activations(backbone, sped_up)
        torch.manual_seed(0)
        (features,) = backbone(torch.randn(6, 3, 48, 48), expert=torch.arange(6) % 2)
        results.append(torch.autograd.grad(features.pow(3).sum(), backbone.parameters()))
    torch.testing.assert_close(*results)


@pytest.mark.skipif(torch.cuda.is_available(), reason="hides the CPU's compiler only")
def test_a_missing_compiler_does_not_stop_a_run(trained, tmp_path):
    output = execute(
        "mmvitpose",
        "test",
        *trained,
        "--boxes gt --work-dir test --cfg-options compile=True",
        CXX="no-such-compiler",
        TORCHINDUCTOR_CACHE_DIR=str(tmp_path / "cache"),
    )
    assert "Not compiling" in output
    assert metrics("test") == metrics(trained[1])


def test_a_training_step_reads_no_value_back_from_the_device(tiny):
    # Meta tensors have no values, so whatever would make a GPU wait raises here.
    model = init_model(tiny, device="meta").train()
    labels = PoseBatch(torch.rand(4, 17, 2), torch.ones(4, 17), [{}] * 4).to("meta")
    loss, logged = model.parse_losses(model.loss(torch.empty(4, 3, 64, 48, device="meta"), labels))
    loss.backward()
    assert list(logged) == ["loss", "loss_kpt", "acc_pose"]
    assert all(weight.grad is not None for weight in model.parameters())


@pytest.mark.parametrize("options", [{}, dict(loss_weight=3.0), dict(skip_empty_channel=True)])
def test_the_loss_equals_mmposes(options):
    output, target = torch.randn(2, 4, 5, 8, 6)
    target[:, 0], weights = 0, torch.rand(4, 5).round() * 1.5
    ours, stock = (kind(**options) for kind in (KeypointMSELoss, losses.KeypointMSELoss))
    torch.testing.assert_close(ours(output, target, weights), stock(output, target, weights))
