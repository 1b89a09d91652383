import pytest
import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from mmvitpose import Predictor, explain, init_model
from mmvitpose.layers import Attention, Block, FeedForward
from mmvitpose.models import ExpertViT, UDPCodec
from mmvitpose.models.segmenter.upsampling import pixel_cross_entropy
from tests.support import execute, metrics, run, scrambled

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")


def test_targets_and_decoding_equal_the_cpus():
    codec, keypoints, visible = UDPCodec(), torch.rand(8, 17, 2), torch.ones(8, 17)
    results = []
    for device in ("cpu", "cuda"):
        targets, weights = codec.encode(keypoints.to(device), visible.to(device), (64, 48))
        results.append([value.cpu() for value in (targets, weights, *codec.decode(targets))])
    torch.testing.assert_close(*results, rtol=0, atol=1e-4)


@pytest.mark.parametrize("precision", ["auto", "fp32", "fp16"])
def test_training_learns_and_resumes_in_each_precision(trained, precision):
    options = ["--epochs", 10, "--precision", precision]
    run("train", trained[0], "--work-dir whole", *options)
    run("train", trained[0], "--work-dir rest --resume whole/epoch_9.pth", *options)
    assert metrics("whole")["coco/AP"] > 0.1
    assert metrics("rest")["coco/AP"] == pytest.approx(metrics("whole")["coco/AP"], abs=0.02)


def test_every_parameter_gets_a_gradient_when_all_samples_are_dropped():
    block = Block(64, Attention(64, 2), FeedForward(64, 64), drop_path=0.9999).cuda()
    with torch.autocast("cuda"):
        block(torch.randn(1, 16, 64, device="cuda")).sum().backward()
    assert all(weight.grad is not None for weight in block.parameters())


@pytest.mark.parametrize("window", [None, (4, 3)])
def test_windows_experts_and_relative_positions_equal_the_cpus_on_fused_kernels(window):
    attention = dict(window=window, shift=bool(window), pool=bool(window), relative=True)
    backbone = scrambled(ExpertViT("abc", width=64, depth=2, num_heads=2, attention=attention))
    images, experts, results = torch.randn(4, 3, 80, 112), torch.tensor([2, 0, 0, 2]), []
    with sdpa_kernel([SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION]):
        for device in ("cpu", "cuda"):
            (features,) = backbone.to(device)(images.to(device), expert=experts)
            gradients = torch.autograd.grad(features.sin().mean(), backbone.layers.parameters())
            results.append([value.cpu() for value in (features, *gradients)])
    torch.testing.assert_close(*results, rtol=1e-2, atol=1e-2)


@pytest.mark.parametrize("rerank", [False, True])
def test_reid_trains_and_scores_as_on_the_cpu(reid, rerank):
    run("train", reid, "--epochs 2 --precision auto --work-dir run")
    options = f"--cfg-options test_evaluator.rerank={rerank}"
    run("test", reid, "run", "--work-dir gpu", options)
    execute("mmvitpose", "test", reid, "run", "--work-dir cpu", options, CUDA_VISIBLE_DEVICES="")
    assert metrics("gpu")["reid/mAP"] == pytest.approx(metrics("cpu")["reid/mAP"], abs=0.02)


def test_transpose_trains_on_fused_kernels_and_explains_as_on_the_cpu(transpose, photo):
    with sdpa_kernel([SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION]):
        run("train", transpose, "--epochs 2 --precision auto --work-dir run")
    maps = []
    for device in ("cpu", "cuda"):
        (person,) = explain(init_model(None, "run", device), photo[0])
        maps.append([person.area(area, [(40, 60)], "all") for area in ("dependency", "affected")])
    torch.testing.assert_close(*maps, rtol=2e-2, atol=1e-4)


def test_segmenter_trains_and_scores_as_on_the_cpu(segmenter):
    scores, labels, results = torch.randn(2, 4, 6, 5), torch.randint(5, (2, 30, 45)).byte(), []
    for device in ("cpu", "cuda"):
        own = scores.to(device).requires_grad_()
        loss = pixel_cross_entropy(own, labels.to(device), 8)
        results.append([value.cpu() for value in (loss, *torch.autograd.grad(loss, own))])
    torch.testing.assert_close(*results, rtol=1e-3, atol=1e-5)

    run("train", segmenter, "--epochs 2 --precision auto --work-dir run")
    options = "--cfg-options model.test_cfg.flip=True"
    run("test", segmenter, "run", "--work-dir gpu", options)
    execute(
        "mmvitpose", "test", segmenter, "run", "--work-dir cpu", options, CUDA_VISIBLE_DEVICES=""
    )
    assert metrics("gpu") == pytest.approx(metrics("cpu"), abs=0.01)


@pytest.mark.parametrize("options", ["model.period=4", "model.reuse.skip_empty_windows=True"])
def test_a_detector_trains_and_scores_as_on_the_cpu(detector, options):
    run("train", detector, "--epochs 2 --precision auto --work-dir run")
    options = f"--cfg-options {options}"
    run("test", detector, "run", "--work-dir gpu", options)
    execute(
        "mmvitpose", "test", detector, "run", "--work-dir cpu", options, CUDA_VISIBLE_DEVICES=""
    )
    for key in ("det/mAP50", "det/keep_rate"):
        assert metrics("gpu")[key] == pytest.approx(metrics("cpu")[key], abs=0.02)


def test_the_predictor_runs_a_built_model_where_it_is_or_is_asked_to(trained, photo):
    model = init_model(None, trained[1])
    for device in (None, "cuda"):
        assert Predictor(model, device=device)(*photo).keypoints.shape == (1, 17, 2)
    assert next(model.parameters()).is_cpu


def test_the_predictor_equals_the_cpus(trained, finished, clip):
    results = []
    for device in ("cpu", "cuda"):
        options = dict(boxes=clip[1], reid=finished["reid"][1], precision="fp32", device=device)
        found = Predictor(trained[1], **options).stream(clip[0])
        results.append(torch.cat([torch.from_numpy(own.keypoint_scores) for own in found]))
    torch.testing.assert_close(*results, rtol=0, atol=1e-2)


@pytest.mark.parametrize("task", ["reid", "segmentation", "detection"])
def test_every_task_predicts_in_half_precision(finished, clip, task):
    assert Predictor(finished[task][1]).save(clip[0], "out").frames == 12
