"""Put training frames on the canvas. This runs on the model's device."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from mmengine.structures import InstanceData
from torch import Tensor

from mmvitpose.errors import InputError
from mmvitpose.models.maskvd.canvas import Canvas, box_scale, per_pixel, resized

_LEAST_SHOWN = 0.4  # of a box that the crop cuts. With less, it is ignored.


@dataclass(frozen=True)
class Augment:
    """A model's `augment`: a range of zooms, and the chance of a mirror image."""

    zoom: Sequence[float] = (1.0, 1.0)
    flip: float = 0.5

    def __post_init__(self) -> None:
        if np.shape(self.zoom) != (2,) or not 0 < self.zoom[0] <= self.zoom[1] <= 8:
            raise InputError("`model.augment.zoom` is the least and the largest factor, up to 8.")
        if not 0 <= self.flip <= 1:
            raise InputError("`model.augment.flip` is a chance, from 0 to 1.")

    def __call__(
        self, frame: Tensor, labels: dict[str, Any], canvas: Canvas
    ) -> tuple[Tensor, InstanceData]:
        """The pixels (3, H, W) that fit the canvas, and their boxes."""
        shape = canvas.fitted(frame.shape[:2], np.random.uniform(self.zoom[0], self.zoom[1]))
        top, left = np.random.randint(np.subtract(shape, canvas.size).clip(min=0) + 1)
        image = resized(frame, shape)[:, top : top + canvas.size[0], left : left + canvas.size[1]]
        height, width = image.shape[1:]
        whole = labels["boxes"] * box_scale(frame.shape, shape) - [left, top] * 2
        boxes = whole.clip(0, [width, height] * 2).astype(np.float32)
        if np.random.rand() < self.flip:
            image, boxes[:, ::2] = image.flip(2), width - boxes[:, 2::-2]
        shown, area = ((own[:, 2:] - own[:, :2]).prod(1) for own in (boxes, whole))
        ignored = labels["ignored"] | (shown < _LEAST_SHOWN * area)
        fields = dict(bboxes=boxes, labels=labels["labels"], ignored=ignored)
        moved = {
            key: torch.from_numpy(own[shown > 0]).to(frame.device) for key, own in fields.items()
        }
        return image, InstanceData(**moved)


def as_masked(model: Any, frame: Tensor, labels: dict[str, Any]) -> tuple[Tensor, dict[str, Any]]:
    """The frame as a CNN would see it in a stream, whose last detections were the true boxes."""
    shape = model.canvas.fitted(frame.shape[:2])
    scale, image = box_scale(frame.shape, shape), resized(frame, shape)
    kept = model.mask.static(model.prior.cpu().numpy())
    kept |= model.mask.dynamic(labels["earlier_boxes"] * scale, model.canvas.grid)
    if model.reuse.fill == "previous":
        fill = resized(torch.from_numpy(labels["earlier"]).to(frame.device), shape)
    else:
        fill = model.data_preprocessor.to_pixels(torch.zeros(1, 3, 1, 1, device=frame.device))[0]
    shown = per_pixel(kept, image)
    image = torch.where(shown, image, fill.to(image.dtype))
    boxes = labels["boxes"] * scale
    cuts = [
        shown[top : bottom + 1, left : right + 1] for left, top, right, bottom in boxes.astype(int)
    ]
    hidden = np.array([own.float().mean().item() < _LEAST_SHOWN for own in cuts], bool)
    return image.permute(1, 2, 0), labels | dict(boxes=boxes, ignored=labels["ignored"] | hidden)
