"""The sizes, mirror images and windows in which a test shows an image to the model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import torch
import torch.nn.functional as F
from mmcv.image import rescale_size
from torch import Tensor

from mmvitpose.errors import InputError, check_choice
from mmvitpose.models.segmenter.upsampling import ScoreMap, cell_weights, stretched

MAX_SIDE = 16_384  # pixels, after resizing
MAX_WHOLE_PIXELS = 4096 * 2048  # in one window, whose attention takes their square's time


@dataclass(frozen=True)
class Axis:
    original: int
    resized: int
    window: int
    stride: int

    @property
    def starts(self) -> list[int]:
        return [*range(0, self.resized - self.window, self.stride), self.resized - self.window]

    def weights(self, cells: int, patch_stride: int) -> Tensor:
        """(original, windows * cells): enlarge each window, average overlaps and resize."""
        one = cell_weights(cells, patch_stride, self.window)
        joined = torch.zeros(self.resized, len(self.starts), cells)
        for index, start in enumerate(self.starts):
            joined[start : start + self.window, index] = one
        joined = joined.flatten(1)
        return stretched(joined / joined.sum(1, keepdim=True), self.original)


@dataclass(frozen=True)
class View:
    down: Axis
    across: Axis
    mirrored: bool

    def __len__(self) -> int:
        return len(self.down.starts) * len(self.across.starts)

    def windows(self, image: Tensor) -> Iterator[Tensor]:
        """Of an image (3, H, W), row by row."""
        if (size := (self.down.resized, self.across.resized)) != image.shape[1:]:
            image = F.interpolate(image[None], size, mode="bilinear")[0]
        image = image.flip(2) if self.mirrored else image
        for top in self.down.starts:
            for left in self.across.starts:
                yield image[:, top : top + self.down.window, left : left + self.across.window]

    def join(self, scores: Sequence[Tensor], patch_stride: int) -> ScoreMap:
        """From each window's scores (rows, columns, K)."""
        rows, columns, count = scores[0].shape
        mosaic = torch.stack(list(scores)).unflatten(0, (len(self.down.starts), -1)).transpose(1, 2)
        down, across = (
            self.down.weights(rows, patch_stride),
            self.across.weights(columns, patch_stride),
        )
        mosaic = mosaic.reshape(down.shape[1], across.shape[1], count)
        return ScoreMap(mosaic, down, across.flip(0) if self.mirrored else across)


@dataclass(frozen=True)
class Testing:
    """A model's `test_cfg`. `window` and `stride` are (height, width), or one number for both.

    Each image is fitted into `box` (long side, short side), or keeps its size if that is None.
    """

    window: int | Sequence[int]
    stride: int | Sequence[int] | None = None
    mode: Literal["slide", "whole"] = "slide"
    box: Sequence[int] | None = (2048, 512)
    scales: Sequence[float] = (1.0,)
    flip: bool = False
    windows_per_pass: int = 4

    def __post_init__(self) -> None:
        check_choice("The test's mode", self.mode, ("slide", "whole"))
        if not isinstance(self.scales, Sequence) or not self.scales or min(self.scales) <= 0:
            raise InputError("`model.test_cfg.scales` is a list of factors above 0, as in [1,1.5].")
        if self.box is not None and min(_pair("box", self.box)) < 1:
            raise InputError("`model.test_cfg.box` is (long side, short side) in pixels, or None.")
        if not all(0 < stride <= window for window, stride in self._sliding()):
            raise InputError("`model.test_cfg.stride` must be from 1 to the window's side.")
        if not isinstance(self.windows_per_pass, int) or self.windows_per_pass < 1:
            raise InputError("`model.test_cfg.windows_per_pass` must be a whole number above 0.")

    def _sliding(self) -> list[tuple[int, int]]:
        """The window and the stride, down and across."""
        window = _pair("window", self.window)
        default = [max(side - 32, side // 2) for side in window]
        stride = default if self.stride is None else _pair("stride", self.stride)
        return list(zip(window, stride, strict=True))

    def describe(self) -> str:
        (height, down), (width, across) = self._sliding()
        windows = f"{height}x{width} windows every {down}x{across} pixels"
        scales = f" at {len(self.scales)} scales" * (len(self.scales) > 1)
        return (
            ("whole images" if self.mode == "whole" else windows)
            + scales
            + ", flipped too" * self.flip
        )

    def views(self, height: int, width: int, name: str) -> list[View]:
        return [
            View(*self._axes(height, width, scale, name), mirrored)
            for scale in self.scales
            for mirrored in (False, True)[: 1 + self.flip]
        ]

    def _axes(self, height: int, width: int, scale: float, name: str) -> tuple[Axis, Axis]:
        box = (
            float(scale)
            if self.box is None
            else tuple(int(s * scale) for s in _pair("box", self.box))
        )
        size = [max(1, side) for side in rescale_size((width, height), box)[::-1]]
        sliding = [(side, side) for side in size] if self.mode == "whole" else self._sliding()
        growth = max(1, *(window / side for side, (window, _) in zip(size, sliding, strict=True)))
        down, across = (
            Axis(original, max(window, int(side * growth)), window, stride)
            for original, side, (window, stride) in zip((height, width), size, sliding, strict=True)
        )
        tested_at = f"{name} would be tested at {across.resized:,}x{down.resized:,} pixels"
        if max(down.resized, across.resized) > MAX_SIDE:
            raise InputError(f"{tested_at}, and a side may have {MAX_SIDE:,}. Cut it into parts.")
        if down.window * across.window > MAX_WHOLE_PIXELS:
            raise InputError(
                f"{tested_at}, too many for one window. Set `model.test_cfg.mode=slide`."
            )
        return down, across


def _pair(name: str, value: int | Sequence[int]) -> Sequence[int]:
    pair = value if isinstance(value, Sequence) else (value, value)
    if len(pair) != 2 or not all(isinstance(side, int) for side in pair):
        raise InputError(f"`model.test_cfg.{name}` is one or two whole numbers, not {value!r}.")
    return pair
