from pathlib import Path
from typing import Any

import numpy as np
import torch

from mmvitpose.datasets.transforms import to_planes
from mmvitpose.errors import InputError
from mmvitpose.inference.crops import Photo, as_pixels, check_ready
from mmvitpose.models import Segmenter


@torch.no_grad()
def segment(model: Any, image: Photo) -> np.ndarray:
    """(H, W), 8-bit: each pixel's index in `model.classes`, for a file or 8-bit BGR pixels."""
    if not isinstance(model, Segmenter):
        raise InputError(f"{type(model).__name__} is no segmentation model.")
    check_ready(model)
    normalised = model.data_preprocessor.normalise(to_planes(as_pixels(image)))
    name = str(image) if isinstance(image, str | Path) else "The image"
    return model.segment([normalised], [name])[0].cpu().numpy()
