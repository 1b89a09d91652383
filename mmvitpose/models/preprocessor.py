from collections.abc import Sequence
from typing import Any

import torch
from mmengine.model import BaseDataPreprocessor
from torch import Tensor

from mmvitpose.registry import MODELS
from mmvitpose.structures import collate


@MODELS.register_module()
class BatchPreprocessor(BaseDataPreprocessor):
    """Move a batch of 8-bit BGR crops to the device, and normalise it there.

    `mean` and `std` are in the order of the output's channels.
    """

    gain: Tensor
    offset: Tensor

    def __init__(
        self,
        mean: Sequence[float] = (123.675, 116.28, 103.53),
        std: Sequence[float] = (58.395, 57.12, 57.375),
        bgr_to_rgb: bool = True,
    ) -> None:
        super().__init__(non_blocking=True)
        self.bgr_to_rgb = bgr_to_rgb
        gain = 1 / torch.tensor(std).view(3, 1, 1)
        self.register_buffer("gain", gain, persistent=False)
        self.register_buffer("offset", -gain * torch.tensor(mean).view(3, 1, 1), persistent=False)

    def forward(self, data: dict[str, Any], training: bool = False) -> dict[str, Any]:
        images = data["inputs"]
        labels: Any = data.get("data_samples")
        if isinstance(images, list) and isinstance(labels, list) and labels:  # as in mmpose
            pairs = zip(images, labels, strict=True)
            data = collate([dict(inputs=image, data_samples=label) for image, label in pairs])
            images, labels = data["inputs"], data["data_samples"]
        if isinstance(images, list) and len({image.shape for image in images}) == 1:
            images = torch.stack(images)
        return {
            "inputs": list(map(self.normalise, images))
            if isinstance(images, list)
            else self.normalise(images),
            "data_samples": labels.to(self.device)
            if hasattr(labels, "to")
            else self.cast_data(labels),
        }

    def normalise(self, images: Tensor) -> Tensor:
        """(..., 3, H, W)."""
        images = images.to(self.device, non_blocking=True)
        if self.bgr_to_rgb:
            images = images.flip(-3)
        return images.to(self.gain.dtype, copy=True).mul_(self.gain).add_(self.offset)

    def to_pixels(self, images: Tensor) -> Tensor:
        """Undo the normalisation: BGR values from 0 to 255, as floats."""
        pixels = (images - self.offset) / self.gain
        return pixels.flip(1) if self.bgr_to_rgb else pixels


@MODELS.register_module()
class FramePreprocessor(BatchPreprocessor):
    """Leaves frames (H, W, 3) in 8 bits, for a detector to resize and then `normalise`."""

    def forward(self, data: dict[str, Any], training: bool = False) -> dict[str, Any]:
        return data | dict(
            inputs=[own.to(self.device, non_blocking=True) for own in data["inputs"]]
        )
