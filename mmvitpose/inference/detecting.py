from typing import Any

import numpy as np
import torch

from mmvitpose.engine.inference import inference_copy
from mmvitpose.engine.precision import Precision
from mmvitpose.errors import InputError
from mmvitpose.inference.crops import Photo, as_pixels, check_ready
from mmvitpose.models.maskvd import MaskVD, Stream
from mmvitpose.structures import Detections


class VideoDetector:
    """Detects in one video's frames, in order. Several of these can share a `model`."""

    def __init__(self, model: Any, precision: str = "auto") -> None:
        if not isinstance(model, MaskVD):
            raise InputError(f"{type(model).__name__} is no detector.")
        check_ready(model)
        self.classes = model.classes
        self._device = model.prior.device
        self._precision = Precision.choose(precision, self._device.type)
        self._stream = Stream(inference_copy(model, self._precision))

    def __call__(self, frame: Photo) -> Detections:
        """For a file or 8-bit BGR pixels. A frame of another size starts a new video."""
        pixels = torch.from_numpy(np.require(as_pixels(frame), requirements=["C", "W"]))
        with self._precision.autocast():
            return self._stream(pixels.to(self._device))

    def reset(self) -> None:
        """Call this before another video, and after a cut or skipped frames."""
        self._stream.reset()
