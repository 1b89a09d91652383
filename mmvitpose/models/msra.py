"""Decoding for heads that were trained without UDP, as four of ViTPose++'s six were."""

import torch
from torch import Tensor

from mmvitpose.models.udp import peaks

STRIDE = 4


def crop_extent(length: int) -> float:
    """Where the crop's last pixel lies on such a heatmap, whose pixel i is the crop's 4 * i."""
    return (STRIDE * length - 1) / STRIDE


def decode_without_udp(heatmaps: Tensor) -> tuple[Tensor, Tensor]:
    """mmpose's `MSRAHeatmap`: the peak, moved a quarter pixel towards its higher neighbour.

    Takes and returns what `UDPCodec.decode` does.
    """
    heatmaps = heatmaps.float().contiguous()
    (height, width), flat = heatmaps.shape[2:], heatmaps.flatten(2)
    x, y, scores = peaks(heatmaps)

    def step(apart: int, inside: Tensor) -> Tensor:
        neighbours = torch.stack([y * width + x + apart, y * width + x - apart], 2)
        after, before = flat.gather(2, neighbours.clamp(0, height * width - 1)).unbind(2)
        return (after - before).sign() * inside / 4

    across = x + step(1, (x > 1) & (x < width - 1) & (y > 0))
    down = y + step(width, (y > 1) & (y < height - 1) & (x > 0))
    return torch.stack([across / crop_extent(width), down / crop_extent(height)], -1), scores
