"""What input may measure. Each limit is far above real use, and is checked before the work."""

from mmvitpose.errors import InputError

MAX_IMAGE_PIXELS = 170_000_000  # just below where Pillow refuses
MAX_IMAGE_SIDE = 32_000  # OpenCV's warps count in 16 bits


def check_image_size(name: str, width: int, height: int) -> None:
    if width * height > MAX_IMAGE_PIXELS or max(width, height) > MAX_IMAGE_SIDE:
        raise InputError(
            f"{name} is too large: {width:,}x{height:,} pixels, and the limits are "
            f"{MAX_IMAGE_PIXELS:,} in all and {MAX_IMAGE_SIDE:,} a side. Scale it and any labels "
            "down."
        )
