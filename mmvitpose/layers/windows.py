"""Which tokens of a grid share a window."""

from functools import lru_cache
from typing import NamedTuple

import torch
from torch import Tensor

Pair = tuple[int, int]  # rows, then columns


class Windows(NamedTuple):
    """A grid of N tokens, dealt into W windows of L slots. Spare slots repeat a real token."""

    size: Pair
    tokens: Tensor  # (W, L), the token in each slot
    slots: Tensor  # (N,), where each token went
    shares: Tensor  # (W, L), each slot's weight in its window's mean
    mask: Tensor | None  # (W, L, L), True where a slot sees another; None if all do


@torch.compiler.disable
@lru_cache(maxsize=64)
@torch.inference_mode(False)  # the result may later serve a backward pass
def deal_windows(grid: Pair, size: Pair, shift: bool, device: torch.device) -> Windows:
    """Windows of `size`. With `shift`, their borders move by half a window."""
    (rows, row_parts), (columns, column_parts) = (
        _deal_axis(length, side, shift) for length, side in zip(grid, size, strict=True)
    )

    def crossed(down: Tensor, across: Tensor) -> list[Tensor]:
        both = torch.broadcast_tensors(down[:, None, :, None], across[None, :, None, :])
        return [values.flatten(2).flatten(0, 1) for values in both]

    y, x = crossed(rows, columns)
    real = (y < grid[0]) & (x < grid[1])
    tokens = y.clamp(max=grid[0] - 1) * grid[1] + x.clamp(max=grid[1] - 1)
    slots = real.flatten().nonzero()[:, 0][tokens[real].argsort()]

    mask = real[:, None, :]
    for parts in crossed(row_parts, column_parts):
        mask = mask & (parts[:, :, None] == parts[:, None, :])
    mask = mask | ~real[:, :, None]  # a spare slot that saw nothing would be NaN
    shares = real / real.sum(1, keepdim=True).clamp(min=1)
    return Windows(
        (rows.shape[1], columns.shape[1]),
        tokens.to(device),
        slots.to(device),
        shares.to(device),
        None if mask.all() else mask.to(device),
    )


def _deal_axis(length: int, side: int, shift: bool) -> tuple[Tensor, Tensor]:
    """Positions (windows, side) along one axis, and which of them wrapped around its end."""
    side = min(side, length)
    padded = -(-length // side) * side
    offset = side // 2 if shift and length > side else 0
    positions = torch.arange(offset, padded + offset, device="cpu").view(-1, side)
    return positions % padded, positions >= padded
