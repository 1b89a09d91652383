import pytest
import torch
import torch.nn.functional as F
from mmpose.evaluation import pose_pck_accuracy

from mmvitpose.models import ClassicHead, SimpleHead, UDPCodec, ViT
from mmvitpose.models.heads.base import peak_accuracy


@pytest.mark.parametrize(("grid", "upsample"), [((16, 12), 4), ((5, 7), 2), ((1, 3), 4)])
def test_simple_head_equals_upsampling_then_convolving(grid, upsample):
    head = SimpleHead(10, 4, upsample).double()
    features = torch.randn(2, 10, *grid, dtype=torch.double, requires_grad=True)
    upsampled = F.interpolate(features.relu(), scale_factor=upsample, mode="bilinear")
    results = [
        (output, torch.autograd.grad(output.square().sum(), [features, *head.parameters()]))
        for output in (head([features]), head.final_layer(upsampled))
    ]
    torch.testing.assert_close(*results)


@pytest.mark.parametrize("head", [ClassicHead, SimpleHead])
@pytest.mark.parametrize("size", [(64, 48), (96, 160), (32, 32)])
def test_any_input_size_and_keypoint_count(head, size):
    backbone = ViT(img_size=(64, 48), width=16, depth=1, num_heads=2)
    heatmaps = head(16, 5)(backbone(torch.randn(2, 3, *size)))
    assert heatmaps.shape == (2, 5, size[0] // 4, size[1] // 4)


def test_accuracy_equals_mmposes():
    codec, keypoints = UDPCodec(), torch.rand(12, 9, 2)
    visible = (torch.rand(12, 9) > 0.3).float()
    visible[:, 3] = 0
    targets, weights = codec.encode(keypoints, visible, (64, 48))
    guesses, _ = codec.encode(keypoints + 0.04 * torch.randn(12, 9, 2), visible, (64, 48))
    _, expected, _ = pose_pck_accuracy(guesses.numpy(), targets.numpy(), weights.numpy() > 0)
    assert 0.1 < expected < 0.9
    assert peak_accuracy(guesses, targets, weights).item() == pytest.approx(expected)
