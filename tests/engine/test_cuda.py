import pytest
import torch

from mmvitpose.layers import Attention, Block, FeedForward
from mmvitpose.models import UDPCodec
from tests.support import metrics, run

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
