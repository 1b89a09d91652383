"""How a frame lies on the model's input: resized, at the top left, with zeros around it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from mmvitpose.errors import InputError

Shape = tuple[int, int]  # height and width

REGION = 16  # pixels
_UNIT = 32  # the coarsest stride that halves evenly
MAX_SIDE = 4096


@dataclass(frozen=True)
class Canvas:
    """A model's `canvas`. Sizes are (height, width).

    A frame is made as large as `size` and `short_side` allow, or is stretched to `stretch`.
    With `crop_padding`, the model sees only as much of the canvas as the frame needs.
    """

    size: Sequence[int]
    short_side: int | None = None
    stretch: Sequence[int] | None = None
    crop_padding: bool = False

    def __post_init__(self) -> None:
        if len(self.size) != 2 or any(
            side % _UNIT or not 0 < side <= MAX_SIDE for side in self.size
        ):
            raise InputError(
                f"The canvas is {self.size}. A side is a multiple of {_UNIT}, up to {MAX_SIDE}."
            )
        if self.short_side is not None and self.short_side < REGION:
            raise InputError(f"`model.canvas.short_side` is at least {REGION} pixels, or None.")
        if self.stretch and not (
            np.less_equal(self.stretch, self.size).all() and min(self.stretch) > 0
        ):
            raise InputError(f"`model.canvas.stretch` must fit into the canvas, {self.size}.")

    @property
    def grid(self) -> Shape:
        return self.size[0] // REGION, self.size[1] // REGION

    def fitted(self, shape: Sequence[int], zoom: float = 1.0) -> Shape:
        most = min(self.size[0] / shape[0], self.size[1] / shape[1])
        ratio = min(most, self.short_side / min(shape)) if self.short_side else most
        height, width = self.stretch or (shape[0] * ratio, shape[1] * ratio)
        return max(1, round(height * zoom)), max(1, round(width * zoom))

    def padded(self, shape: Sequence[int]) -> Shape:
        height, width = (side + -side % _UNIT for side in shape) if self.crop_padding else self.size
        return height, width


def resized(frame: Tensor, shape: Shape) -> Tensor:
    """(3, *shape), from 8-bit pixels (H, W, 3)."""
    planes = frame.permute(2, 0, 1)
    if planes.shape[1:] != shape:
        source = planes[None] if frame.is_cpu else planes[None].float()  # 8 bits work on CPUs only
        planes = F.interpolate(source, shape, mode="bilinear", antialias=True)[0]
    return planes.contiguous()


def pad(image: Tensor, shape: Shape) -> Tensor:
    below, right = shape[0] - image.shape[1], shape[1] - image.shape[2]
    return F.pad(image, (0, right, 0, below)) if below or right else image


def box_scale(source: Sequence[int], target: Sequence[int]) -> np.ndarray:
    """What takes left, top, right and bottom from an image of one shape to another."""
    return np.array([target[1] / source[1], target[0] / source[0]] * 2, np.float32)


def per_pixel(regions: np.ndarray, image: Tensor) -> Tensor:
    pixels = regions.repeat(REGION, 0).repeat(REGION, 1)[: image.shape[-2], : image.shape[-1]]
    return torch.from_numpy(pixels).to(image.device)
