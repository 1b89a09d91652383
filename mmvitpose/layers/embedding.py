"""Patches and their positions. Both are laid out as grids: (B, rows, columns, C)."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn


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

    def forward(self, images: Tensor) -> Tensor:
        return self.proj(images).permute(0, 2, 3, 1)


def resize_positions(table: Tensor, grid: Sequence[int], antialias: bool = False) -> Tensor:
    if tuple(table.shape[1:3]) == tuple(grid):
        return table
    resized = F.interpolate(
        table.permute(0, 3, 1, 2).float(), tuple(grid), mode="bicubic", antialias=antialias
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
