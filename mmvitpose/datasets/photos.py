"""Decode photos, and find the bad ones before a run starts."""

import os
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, Image

from mmvitpose.errors import InputError, first_few
from mmvitpose.limits import check_image_size

Size = tuple[int, int]  # (width, height)

_INTACT_ENDINGS = (b"\xff\xd9", b"IEND\xaeB`\x82")  # JPEG, PNG
_QUARTER_TURNS = (5, 6, 7, 8)  # the EXIF orientations that swap width and height


def read_photo(path: str, upright: bool = True) -> np.ndarray:
    """8-bit BGR pixels (H, W, 3), turned as the EXIF orientation says unless `upright` is off."""
    if (pixels := _decode(path, upright)) is None:
        raise _unreadable([path])
    return pixels


def _decode(path: str, upright: bool = True) -> np.ndarray | None:
    try:
        data = np.frombuffer(Path(path).read_bytes(), np.uint8)
    except OSError as error:
        raise InputError(f"Cannot read the image {path}: {error.strerror}.") from error
    flags = cv2.IMREAD_COLOR | (0 if upright else cv2.IMREAD_IGNORE_ORIENTATION)
    return cv2.imdecode(data, flags) if data.size else None


def read_single_photo(path: str | Path) -> np.ndarray:
    """`read_photo` for a file that no dataset has checked."""
    if not os.path.isfile(path):
        raise InputError(f"The image {path} does not exist, or is not a file.")
    if _read_header(str(path)) is None:
        raise _unreadable([str(path)])
    return read_photo(str(path))


def check_photos(labelled_sizes: Mapping[str, Size | None], ann_file: str) -> set[str]:
    """Refuse missing, damaged and resized photos, by their headers and last bytes.

    Returns those that were labelled as they are stored, with their EXIF rotation ignored.
    """
    if missing := [path for path in labelled_sizes if not Path(path).is_file()]:
        raise InputError(
            f"{len(missing):,} of the {len(labelled_sizes):,} images in {ann_file} are missing: "
            f"{first_few(missing)}. Check `--data-root` and the dataset's `data_prefix`."
        )
    sizes, unrotated, resized = read_sizes(list(labelled_sizes)), set(), []
    for path, labelled in labelled_sizes.items():
        stored, upright = sizes[path]
        if labelled in (None, upright):
            continue
        if labelled == stored:
            unrotated.add(path)
        else:
            resized.append(f"{path} is {upright}, not {labelled}")
    if resized:
        raise InputError(
            f"The width and height in {ann_file} differ from the images', so the labels may not "
            f"fit: {first_few(resized, 2)}. Correct the file, or set the dataset's "
            "`check_sizes=False` if only those two numbers are wrong."
        )
    return unrotated


def try_sizes(paths: list[str]) -> dict[str, tuple[Size, Size]]:
    """Each intact photo's size, as it is stored and as it is shown."""
    with ThreadPoolExecutor(8) as pool:  # waiting on storage, which may be remote
        headers = zip(paths, pool.map(_read_header, paths), strict=True)
        return {path: header for path, header in headers if header}


def read_sizes(paths: list[str]) -> dict[str, tuple[Size, Size]]:
    """`try_sizes`, with damaged photos refused."""
    sizes = try_sizes(paths)
    if damaged := [path for path in paths if path not in sizes]:
        raise _unreadable(damaged)
    return sizes


def _unreadable(paths: list[str]) -> InputError:
    return InputError(
        f"Truncated, damaged or not an image: {first_few(paths)}. "
        "Replace the file, or leave it out."
    )


def _read_header(path: str) -> tuple[Size, Size] | None:
    """The size as stored and as shown, or None for a file that cannot be decoded."""
    try:
        with open(path, "rb") as file:
            image = Image.open(file)
            check_image_size(path, *image.size)
            # A PNG's own `getexif` decodes all its pixels.
            turned = Image.Image.getexif(image).get(ExifTags.Base.Orientation) in _QUARTER_TURNS
            file.seek(-8, os.SEEK_END)
            # Otherwise it is cut short, has something appended, or is of another format.
            if not file.read().endswith(_INTACT_ENDINGS) and _decode(path) is None:
                return None
    except Image.DecompressionBombError as error:
        raise InputError(f"{path} is too large: {error} Scale it and any labels down.") from error
    except InputError:
        raise
    except (OSError, SyntaxError, ValueError):
        return None
    width, height = image.size
    return (width, height), (height, width) if turned else (width, height)
