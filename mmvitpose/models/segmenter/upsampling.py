"""The loss and the best class at every pixel, without ever holding all pixels' logits.

Resizing, cropping, mirroring and averaging windows are linear, and act on each axis alone. So one
small matrix for each axis leads from the patches' scores to the logits, a few rows at a time.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from mmvitpose.structures import IGNORED

_LOGITS_AT_ONCE = {"cpu": 2**20, "other": 2**26}  # on a CPU, they stay in the cache
_STRIP_WIDTH = 1024


class ScoreMap(NamedTuple):
    """The logits of class k are `down @ scores[..., k] @ across.T`. Both stay on the host."""

    scores: Tensor  # (rows, columns, K)
    down: Tensor  # (H, rows)
    across: Tensor  # (W, columns)


def stretched(weights: Tensor, length: int) -> Tensor:
    """An axis's weights (pixels, cells), followed by a bilinear resize to `length` pixels."""
    return F.interpolate(weights.T[None], length, mode="linear")[0].T


def cell_weights(cells: int, stride: int, pixels: int) -> Tensor:
    """(pixels, cells), for an axis that was padded to a multiple of `stride`."""
    return stretched(torch.eye(cells), pixels + -pixels % stride)[:pixels]


def _bands(height: int, logits_per_row: int, device: torch.device) -> list[slice]:
    step = max(1, _LOGITS_AT_ONCE.get(device.type, _LOGITS_AT_ONCE["other"]) // logits_per_row)
    return [slice(start, start + step) for start in range(0, height, step)]


def _reach(weights: Tensor) -> slice:
    """The cells that these pixels draw from."""
    used = np.flatnonzero(weights.numpy().any(0))
    return slice(used[0], used[-1] + 1)


def best_classes(views: Sequence[ScoreMap]) -> Tensor:
    """(H, W), 8-bit: the class with the highest mean probability over the views of one image."""
    first = views[0]
    device, count = first.scores.device, first.scores.shape[2]
    best = torch.empty(len(first.down), len(first.across), dtype=torch.uint8, device=device)
    downs = [view.down.to(device) for view in views]
    with torch.autocast(device.type, enabled=False):
        for left in range(0, best.shape[1], _STRIP_WIDTH):
            strip = best[:, left : left + _STRIP_WIDTH]
            wides = [_widened(view, slice(left, left + _STRIP_WIDTH)) for view in views]
            for rows in _bands(len(strip), strip.shape[1] * count, device):
                total: Any = None
                for view, down, wide in zip(views, downs, wides, strict=True):
                    cells = _reach(view.down[rows])
                    own = (down[rows, cells] @ wide[cells]).unflatten(1, (-1, count))
                    own = own.softmax(2) if len(views) > 1 else own
                    total = own if total is None else total.add_(own)
                # On a CPU, NumPy's is vectorised and PyTorch's is not.
                strip[rows] = torch.as_tensor((total.numpy() if total.is_cpu else total).argmax(2))
    return best


def _widened(view: ScoreMap, columns: slice) -> Tensor:
    cells = _reach(view.across[columns])
    return (view.across[columns, cells].to(view.scores.device) @ view.scores[:, cells]).flatten(1)


def pixel_cross_entropy(scores: Tensor, labels: Tensor, stride: int) -> Tensor:
    """The mean over the labelled pixels (B, H, W), for scores (B, rows, columns, K); else 0."""
    with torch.autocast(scores.device.type, enabled=False):
        total = _SummedCrossEntropy.apply(scores, labels, stride)
    return total / (labels != IGNORED).sum().clamp(min=1)


class _SummedCrossEntropy(torch.autograd.Function):
    """The gradient is the softmax less the label, so each band gives it along with the loss."""

    @staticmethod
    def forward(ctx: Any, scores: Tensor, labels: Tensor, stride: int) -> Tensor:
        count, (height, width) = scores.shape[3], labels.shape[1:]
        down = cell_weights(scores.shape[1], stride, height)
        bands = [(own, _reach(down[own])) for own in _bands(height, width * count, scores.device)]
        down, across = (
            weights.to(scores.device, scores.dtype, non_blocking=True)
            for weights in (down, cell_weights(scores.shape[2], stride, width))
        )
        total, gradient = scores.new_zeros(()), torch.empty_like(scores)
        for own_scores, own_labels, own_gradient in zip(
            scores, labels[:, :, None], gradient, strict=True
        ):
            is_labelled = own_labels != IGNORED
            targets, counts = (own_labels * is_labelled).long(), is_labelled.to(scores.dtype)
            wide = (own_scores.mT @ across.T).flatten(1)
            to_wide, right = torch.zeros_like(wide), torch.empty_like(counts)
            for rows, cells in bands:
                shares = (down[rows, cells] @ wide[cells]).view(-1, count, width).softmax(1)
                right[rows] = shares.gather(1, targets[rows])
                shares.scatter_(1, targets[rows], right[rows] - 1).mul_(counts[rows])
                to_wide[cells].addmm_(down[rows, cells].T, shares.flatten(1))
            # The floor caps a pixel's loss at 87 in float32, and leaves its gradient exact.
            total -= (right.clamp(min=torch.finfo(right.dtype).tiny).log() * counts).sum()
            own_gradient.copy_((to_wide.view(-1, count, width) @ across).mT)
        ctx.save_for_backward(gradient)
        return total

    @staticmethod
    def backward(ctx: Any, outer: Tensor) -> tuple[Tensor, None, None]:  # type: ignore[override]
        return ctx.saved_tensors[0] * outer, None, None
