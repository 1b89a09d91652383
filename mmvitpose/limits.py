"""What input may measure. Each limit is far above real use, and is checked before the work."""

import os
from pathlib import Path

from mmvitpose.errors import InputError

MAX_IMAGE_PIXELS = 170_000_000  # just below where Pillow refuses
MAX_IMAGE_SIDE = 32_000  # OpenCV's warps count in 16 bits
MIN_INPUT_SIDE, MAX_INPUT_SIDE = 16, 4096  # of what a model sees at once
MAX_LABEL_BYTES = 4 * 10**9  # in one file. COCO-WholeBody's largest is under a quarter of that.
MAX_KEYPOINTS = 1000
MAX_LABEL_VALUE = 1e15  # whose square still fits float32


def check_image_size(name: str, width: int, height: int) -> None:
    if width * height > MAX_IMAGE_PIXELS or max(width, height) > MAX_IMAGE_SIDE:
        raise InputError(
            f"{name} is too large: {width:,}x{height:,} pixels, and the limits are "
            f"{MAX_IMAGE_PIXELS:,} in all and {MAX_IMAGE_SIDE:,} a side. Scale it and any labels "
            "down."
        )


def check_label_size(path: str | Path) -> None:
    if os.path.isfile(path) and (size := os.path.getsize(path)) > MAX_LABEL_BYTES:
        raise InputError(
            f"{path} is too large: {size / 1e9:,.1f} GB, and a file of labels may have "
            f"{MAX_LABEL_BYTES / 1e9:g}. Split the dataset, or leave out its masks."
        )


def check_keypoint_limit(name: str, count: int) -> None:
    if count > MAX_KEYPOINTS:
        raise InputError(f"{name} has {count:,} keypoints, and the limit is {MAX_KEYPOINTS:,}.")
