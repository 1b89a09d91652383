"""From a photo and its boxes to the batches that a model takes."""

import copy
from pathlib import Path
from typing import Any

import numpy as np
from mmengine.dataset import Compose
from mmengine.registry import DefaultScope
from numpy.typing import ArrayLike
from PIL import Image, ImageOps

from mmvitpose.config import blamed_on
from mmvitpose.datasets.photos import read_single_photo
from mmvitpose.errors import InputError
from mmvitpose.limits import check_image_size
from mmvitpose.structures import collate

Photo = str | Path | np.ndarray | Image.Image


def as_pixels(photo: Photo) -> np.ndarray:
    if isinstance(photo, str | Path):
        return read_single_photo(photo)
    if isinstance(photo, Image.Image):
        return np.array(ImageOps.exif_transpose(photo).convert("RGB"))[..., ::-1].copy()
    is_bytes = isinstance(photo, np.ndarray) and photo.dtype == np.uint8
    if is_bytes and photo.ndim > 1 and photo.shape[2:] in ((), (1,)):  # grey
        photo = np.dstack([photo] * 3)
    if not (is_bytes and photo.shape[2:] == (3,) and photo.size):
        given = f"{getattr(photo, 'dtype', type(photo).__name__)} {getattr(photo, 'shape', '')}"
        raise InputError(
            "An image is a file, a Pillow image, or an array (height, width, 3) of 8-bit BGR "
            f"values, not {given.strip()}."
        )
    check_image_size("The image", *photo.shape[1::-1])
    return photo


def checked_boxes(boxes: ArrayLike, pixels: np.ndarray) -> np.ndarray:
    """(N, 4) as left, top, right and bottom."""
    try:
        corners = np.array(boxes, np.float32, ndmin=2)
    except (TypeError, ValueError) as error:
        raise InputError(f"The boxes are not rows of four numbers: {error}") from error
    if not corners.size:
        return corners.reshape(0, 4)
    if corners.shape[1:] != (4,) or not np.isfinite(corners).all():
        raise InputError("Each box is four finite numbers: left, top, right and bottom.")
    height, width = pixels.shape[:2]
    for left, top, right, bottom in corners.tolist():
        box = f"The box {left:g} {top:g} {right:g} {bottom:g}"
        if right <= left or bottom <= top:
            raise InputError(f"{box} is empty. Give two corners, not a width and a height.")
        if right <= 0 or bottom <= 0 or left >= width or top >= height:
            raise InputError(f"{box} lies outside the image, which is {width}x{height}.")
        if max(right - left, bottom - top) > 100 * max(width, height):
            raise InputError(f"{box} reaches far beyond the image, which is {width}x{height}.")
    return corners


def whole_image(pixels: np.ndarray) -> np.ndarray:
    """The box (1, 4) from its first pixel to its last."""
    return np.array([[0, 0, *np.subtract(pixels.shape[1::-1], 1).clip(min=1)]], np.float32)


def cut_out(pixels: np.ndarray, box: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The whole pixels of a box that lie in the image, and the first and last of them (2, 2)."""
    limits = box.reshape(2, 2).round().clip(0, np.subtract(pixels.shape[1::-1], 1)).astype(int)
    (left, top), (right, bottom) = limits
    return pixels[top : bottom + 1, left : right + 1], limits


def check_ready(model: Any) -> None:
    if model.training:
        raise InputError("The model is in training mode. Call `model.eval()` first.")


def build_pipeline(model: Any, margin: bool = True) -> Compose:
    dataset = (model.cfg.get("test_dataloader") or {}).get("dataset") or {}
    steps = copy.deepcopy(dataset.get("pipeline"))
    if not steps:
        raise InputError("The config has no test pipeline, which says how to cut the crops.")
    with DefaultScope.overwrite_default_scope("mmvitpose"), blamed_on(model.cfg, "test_dataloader"):
        for step in steps:
            if not margin and str(step["type"]).endswith("GetBBoxCenterScale"):
                step["padding"] = 1.0
        pipeline, blank = Compose(steps), np.zeros((8, 8, 3), np.uint8)
        # So that a fault in it is blamed on the config, and not on a photo.
        if "inputs" not in pipeline(crop_request(model, blank, whole_image(blank)[0])):
            raise ValueError("its pipeline does not end by packing the model's input")
    return pipeline


def crop_request(model: Any, pixels: np.ndarray, box: np.ndarray) -> dict[str, Any]:
    """What a pose model's pipeline starts from."""
    return dict(model.dataset_meta, img=pixels, bbox=box[None], bbox_score=np.ones(1, np.float32))


def cut_crops(model: Any, pixels: np.ndarray, boxes: np.ndarray | None) -> list[dict[str, Any]]:
    """A pose model's batch of one for each box. Without boxes the photo is the crop, unpadded."""
    pipeline = build_pipeline(model, margin=boxes is not None)
    boxes = whole_image(pixels) if boxes is None else boxes
    return [collate([pipeline(crop_request(model, pixels, box))]) for box in boxes]
