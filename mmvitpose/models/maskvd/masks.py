"""Which regions of a frame are worth computing again."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from mmvitpose.errors import InputError, check_choice
from mmvitpose.models.maskvd.canvas import REGION, Shape

_CELL = 4  # pixels are compared as means over such squares, which evens out noise


@dataclass(frozen=True)
class Masking:
    """A model's `mask`. `change` is in grey levels, and the keep rates are shares of the canvas."""

    kind: Literal["combined", "static", "dynamic"] = "combined"
    static_keep: float = 0.1
    min_score: float = 0.5
    margin: int = 0
    change: float | None = None
    change_keep: float = 1.0

    def __post_init__(self) -> None:
        if self.kind in ("off", None, False):
            raise InputError("To turn the masks off, set `model.period=1`.")
        check_choice("`model.mask.kind`", self.kind, ("combined", "static", "dynamic"))
        for name in ("static_keep", "min_score", "change_keep"):
            if not 0 <= getattr(self, name) <= 1:
                raise InputError(f"`model.mask.{name}` must be from 0 to 1.")
        if type(self.margin) is not int or self.margin < 0:
            raise InputError("`model.mask.margin` is a whole number of pixels, from 0.")
        if isinstance(self.change, bool) or (self.change or 0) < 0:
            raise InputError("`model.mask.change` is a number of grey levels, such as 6, or None.")

    @property
    def uses_prior(self) -> bool:
        return self.kind != "dynamic" and self.static_keep > 0

    def static(self, prior: np.ndarray) -> np.ndarray:
        return strongest(prior, int(self.static_keep * prior.size) * self.uses_prior)

    def dynamic(self, boxes: np.ndarray, grid: Shape) -> np.ndarray:
        """The regions that share a pixel with one of the boxes, widened by `margin`."""
        mask, corners = np.zeros(grid, bool), boxes.astype(int)
        first = (corners[:, :2] - self.margin).clip(min=0) // REGION
        last = -(-(corners[:, 2:] + self.margin).clip(min=0) // REGION)
        for (left, top), (right, bottom) in zip(first, last, strict=True):
            mask[top:bottom, left:right] = self.kind != "static"
        return mask


def strongest(scores: np.ndarray, count: int) -> np.ndarray:
    """Up to `count` regions that score above 0. Ties go to the lower index."""
    mask = np.zeros(scores.shape, bool)
    mask.flat[np.argsort(-scores, axis=None, kind="stable")[:count]] = True
    return mask & (scores > 0)


def covered_area(batches: Iterable[np.ndarray], grid: Shape) -> np.ndarray:
    """How many pixels of each region lie in a box, summed over batches of boxes (N, 4)."""
    total = np.zeros(grid)
    starts = [REGION * np.arange(side) for side in grid]
    for boxes in batches:
        left, top, right, bottom = boxes.T[..., None].astype(float)
        down, across = (
            (np.minimum(high, own + REGION) - np.maximum(low, own)).clip(min=0)
            for low, high, own in ((top, bottom, starts[0]), (left, right, starts[1]))
        )
        total += down.T @ across
    return total


class Changes:
    """How far each region is from what it showed when it was last computed."""

    def __init__(self, gain: Tensor) -> None:
        self.gain = gain
        self._seen = self._now = torch.empty(0)

    def look(self, image: Tensor) -> None:
        """At a normalised canvas (3, H, W)."""
        side = REGION // _CELL
        cells = F.avg_pool2d(image, _CELL) / self.gain
        self._now = (
            cells.unfold(1, side, side).unfold(2, side, side).permute(1, 2, 0, 3, 4).flatten(2)
        )

    def scores(self) -> np.ndarray:
        return (self._now - self._seen).abs_().mean(2).cpu().numpy()

    def remember(self, kept: np.ndarray | None) -> None:
        if kept is None:
            self._seen = self._now
        else:
            where = torch.from_numpy(kept).to(self._now.device)[..., None]
            self._seen = torch.where(where, self._now, self._seen)
