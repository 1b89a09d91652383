"""Carry out, on whole batches, the moves and the erasing that the pipeline chose."""

import torch
from torch import Tensor


def move(images: Tensor, moves: Tensor, fill: Tensor | float = 0.0) -> Tensor:
    """Images (B, C, H, W), mirrored and then shifted over `fill`, as `PersonBatch.moves` says."""
    height, width = images.shape[2:]
    mirrored, right, down = moves.T[..., None, None, None]
    x = torch.arange(width, device=images.device) - right
    y = torch.arange(height, device=images.device)[:, None] - down
    inside = ((x >= 0) & (x < width)) & ((y >= 0) & (y < height))
    sources = (y * width + torch.where(mirrored > 0, width - 1 - x, x)) * inside
    moved = images.flatten(2).gather(2, sources.flatten(2).expand(-1, images.shape[1], -1))
    return torch.where(inside, moved.view_as(images), fill)


def erase(images: Tensor, boxes: Tensor) -> tuple[Tensor, Tensor]:
    """Normalised crops with noise in one box (B, 4) each, and the mask (B, 1, H, W) of those."""
    left, top, right, bottom = boxes.T[..., None, None, None]
    y, x = (torch.arange(side, device=images.device) for side in images.shape[2:])
    hidden = ((x >= left) & (x < right)) & ((y[:, None] >= top) & (y[:, None] < bottom))
    return torch.where(hidden, torch.randn_like(images), images), hidden
