"""Read a label image's stored values, and refuse one that cannot hold classes."""

from typing import NamedTuple

import numpy as np
from PIL import Image, ImageOps

from mmvitpose.datasets.photos import Size
from mmvitpose.errors import InputError


class Survey(NamedTuple):
    size: Size
    pixels: dict[int, int]  # how many have each value
    colours: dict[int, tuple[int, ...]]  # of those values, in a palette image


def read_labels(path: str) -> np.ndarray:
    """(H, W), in 8 or 16 bits: the grey values, or a palette's indices."""
    return np.asarray(_open(path))


def survey(path: str) -> Survey:
    image = _open(path)
    counts = (
        image.histogram() if image.mode in "LP" else np.bincount(np.asarray(image).ravel()).tolist()
    )
    pixels = {value: count for value, count in enumerate(counts) if count}
    palette = image.getpalette() if image.mode == "P" else None
    colours = (
        {value: tuple(palette[3 * value : 3 * value + 3]) for value in pixels} if palette else {}
    )
    return Survey(image.size, pixels, colours)


def _open(path: str) -> Image.Image:
    try:
        with Image.open(path) as file:
            if file.format != "PNG":
                lossy = ", which changes the values at edges" * (
                    file.format in ("JPEG", "MPO", "WEBP")
                )
                raise InputError(
                    f"The label {path} is a {file.format} file{lossy}. "
                    "Export the labels again, as PNG."
                )
            if file.mode in ("RGB", "RGBA") and ";16" in str(file.tile[0].args):
                raise InputError(  # Pillow would keep the upper 8 bits alone
                    f"The label {path} has several 16-bit channels. Save it with one channel."
                )
            image = ImageOps.exif_transpose(file)
    except InputError:
        raise
    except Image.DecompressionBombError as error:
        raise InputError(f"{path} is too large: {error} Scale it and its image down.") from error
    except (OSError, SyntaxError, ValueError) as error:
        raise InputError(
            f"The label {path} is truncated, damaged or not an image. Replace the file."
        ) from error
    return image.convert("L") if image.mode == "1" else _one_channel(image, path)


def _one_channel(image: Image.Image, path: str) -> Image.Image:
    """Editors save a grey image in three equal channels, and add an opaque one."""
    if len(image.getbands()) == 1:
        return image
    first, *others = image.split()
    if image.mode.endswith("A") and others.pop().getextrema() != (255, 255):
        raise InputError(
            f"The label {path} has transparent pixels, whose class is unclear. Save it without "
            "alpha, with one grey value or palette index for each class."
        )
    if any(other.tobytes() != first.tobytes() for other in others):
        raise InputError(
            f"The label {path} is a colour image. Save it with one grey value or palette index "
            "for each class."
        )
    return first
