import numpy as np
import pytest
import torch
from mmpose.codecs import MSRAHeatmap, UDPHeatmap

from mmvitpose.models import UDPCodec
from mmvitpose.models.msra import decode_without_udp

SETTINGS = [((48, 64), 2, 11), ((72, 96), 3, 17), ((24, 32), 1.5, 7), ((20, 12), 1, 3)]


def codecs(size, sigma, kernel):
    input_size = (size[0] * 4, size[1] * 4)
    stock = UDPHeatmap(input_size, size, sigma=sigma, blur_kernel_size=kernel)
    return UDPCodec(sigma, kernel), stock, np.array(input_size)


@pytest.mark.parametrize(("size", "sigma", "kernel"), SETTINGS)
def test_targets_equal_mmposes_inside_and_outside_the_crop(size, sigma, kernel):
    ours, stock, input_size = codecs(size, sigma, kernel)
    keypoints = torch.rand(40, 17, 2) * 2 - 0.5
    visible = (torch.rand(40, 17) > 0.2).float()
    targets, weights = ours.encode(keypoints, visible, size[::-1])
    assert 0 < weights.sum() < visible.sum()
    for index in range(40):
        pixels = keypoints[index, None].numpy() * (input_size - 1)
        expected = stock.encode(pixels, visible[index, None].numpy())
        np.testing.assert_allclose(targets[index], expected["heatmaps"], atol=2e-5)
        np.testing.assert_array_equal(weights[index], expected["keypoint_weights"][0])


@pytest.mark.parametrize(("size", "sigma", "kernel"), SETTINGS)
def test_decoding_equals_mmposes_at_borders_and_in_noise(size, sigma, kernel):
    ours, stock, input_size = codecs(size, sigma, kernel)
    heatmaps, _ = ours.encode(torch.rand(20, 17, 2) * 1.04 - 0.02, torch.ones(20, 17), size[::-1])
    heatmaps = heatmaps * torch.rand(20, 17, 1, 1).clamp(min=0.2) + 0.01 * torch.randn_like(
        heatmaps
    )
    heatmaps[:, 0] *= 1.3e-3 / heatmaps[:, 0].amax((1, 2), keepdim=True)  # so faint that DARK clips
    keypoints, scores = ours.decode(heatmaps)
    for index in range(20):
        expected, expected_scores = stock.decode(heatmaps[index].numpy())
        np.testing.assert_allclose(keypoints[index].numpy() * input_size, expected[0], atol=0.01)
        np.testing.assert_array_equal(scores[index], expected_scores[0])


def test_decoding_recovers_what_was_encoded():
    codec, keypoints = UDPCodec(), torch.rand(8, 5, 2) * 0.6 + 0.2
    decoded, _ = codec.decode(codec.encode(keypoints, torch.ones(8, 5), (64, 48))[0])
    assert (decoded - keypoints).abs().max() * 64 < 0.02


def test_decoding_stays_in_float32_under_autocast():
    codec = UDPCodec()
    heatmaps = codec.encode(torch.rand(2, 5, 2), torch.ones(2, 5), (64, 48))[0].bfloat16()
    with torch.autocast("cpu", torch.bfloat16):
        decoded = codec.decode(heatmaps)
    torch.testing.assert_close(decoded, codec.decode(heatmaps.float()), rtol=0, atol=0)


def test_a_map_without_a_peak_decodes_as_mmpose_does_on_its_own():
    ours, stock, input_size = codecs((12, 16), 2, 11)
    heatmaps = torch.stack([-torch.rand(16, 12), torch.zeros(16, 12)])
    expected, _ = stock.decode(heatmaps[:1].numpy())
    keypoints, scores = ours.decode(heatmaps[None])
    np.testing.assert_allclose(keypoints[0].numpy() * input_size, expected[0, [0, 0]], atol=1e-5)
    assert (scores <= 0).all()


def test_decoding_without_udp_equals_mmposes():
    heatmaps = torch.randn(30, 17, 8, 6)
    heatmaps[:, 0] = -heatmaps[:, 0].abs()
    keypoints, scores = decode_without_udp(heatmaps)
    for index, maps in enumerate(heatmaps.numpy()):
        expected, expected_scores = MSRAHeatmap((24, 32), (6, 8), sigma=2).decode(maps)
        np.testing.assert_allclose(keypoints[index].numpy() * (23, 31), expected[0], atol=1e-4)
        np.testing.assert_array_equal(scores[index], expected_scores[0])
