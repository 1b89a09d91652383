"""Patches and their positions. Both are laid out as grids: (B, rows, columns, C)."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn


class Cells(NamedTuple):
    """Where a grid of tokens lies on its image: token i covers from `origin + i * stride`."""

    stride: int
    origin: float = 0.0


class PatchEmbedding(nn.Module):
    """Patches overlap where `stride` is below `patch_size`."""

    def __init__(
        self, width: int, patch_size: int, padding: int, stride: int | None = None
    ) -> None:
        super().__init__()
        self.stride = patch_size if stride is None else stride
        if not 0 < self.stride <= patch_size:
            raise ValueError(f"the patch stride must be from 1 to {patch_size}, not {stride}")
        self.patch_size = patch_size
        self.padding = padding
        self.proj = nn.Conv2d(3, width, patch_size, stride=self.stride, padding=padding)

    def grid(self, image_size: Sequence[int]) -> tuple[int, int]:
        """The rows and columns of patches in an image of (height, width)."""
        margin = 2 * self.padding - self.patch_size
        rows, columns = ((side + margin) // self.stride + 1 for side in image_size)
        return rows, columns

    def cells(self) -> Cells:
        """Overlapping patches count as the squares around their centres."""
        return Cells(self.stride, (self.patch_size - self.stride) / 2 - self.padding)

    def forward(self, images: Tensor) -> Tensor:
        return self.proj(images).permute(0, 2, 3, 1)


def resize_positions(
    table: Tensor, grid: Sequence[int], antialias: bool = False, mode: str = "bicubic"
) -> Tensor:
    if tuple(table.shape[1:3]) == tuple(grid):
        return table
    resized = F.interpolate(
        table.permute(0, 3, 1, 2).float(), tuple(grid), mode=mode, antialias=antialias
    )
    return resized.permute(0, 2, 3, 1).to(table.dtype)


def resize_offsets(table: Tensor, length: int) -> Tensor:
    """Stretch a table of relative positions (offsets, C) to `length` offsets."""
    if len(table) == length:
        return table
    return F.interpolate(table.T[None].float(), length, mode="linear")[0].T.to(table.dtype)


def sine_positions(grid: Sequence[int], width: int) -> Tensor:
    """MAE's fixed table: sines then cosines of the column, then the same of the row."""
    frequencies = 10000 ** -(torch.arange(width // 4) / (width // 4))
    rows, columns = torch.meshgrid(*map(torch.arange, grid), indexing="ij")
    angles = [axis[..., None] * frequencies for axis in (columns, rows)]
    return torch.cat([wave(angle) for angle in angles for wave in (torch.sin, torch.cos)], -1)[None]


def normalised_sine_positions(
    grid: Sequence[int], width: int, device: torch.device | None = None
) -> Tensor:
    """DETR's table, on which each axis spans one turn: the row's code, then the column's."""
    frequencies = 10000 ** -(torch.arange(width // 4, device=device) / (width // 4))
    turns = [torch.arange(1, side + 1, device=device) / (side + 1e-6) for side in grid]
    rows, columns = (2 * torch.pi * turn[:, None] * frequencies for turn in turns)
    codes = [torch.stack([angle.sin(), angle.cos()], -1).flatten(1) for angle in (rows, columns)]
    return torch.cat(torch.broadcast_tensors(codes[0][:, None], codes[1]), -1)[None]
