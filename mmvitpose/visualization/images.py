from collections.abc import Sequence
from functools import cache
from pathlib import Path

import cv2
import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from mmvitpose.files import atomic_write


def save_image(image: np.ndarray, path: Path) -> None:
    with atomic_write(path, durable=False) as file:
        file.write(cv2.imencode(path.suffix, image)[1].tobytes())


def captioned(image: np.ndarray, title: str, detail: str) -> np.ndarray:
    """The image under two lines of text. OpenCV's own fonts have ASCII only."""
    strip = Image.new("RGB", (image.shape[1], 36), "white")
    pen = ImageDraw.Draw(strip)
    pen.text((1, 1), " ".join(title[:100].split()), "black", font(14))
    pen.text((1, 19), detail, "dimgrey", font(12))
    return np.concatenate([np.asarray(strip), image])


@cache
def font(size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf"), size)


def tile(images: Sequence[np.ndarray], columns: int = 8, gap: int = 4) -> np.ndarray:
    """Lay images out in rows, on white."""
    height, width = np.max([image.shape[:2] for image in images], axis=0) + gap
    columns = min(columns, len(images))
    rows = -(-len(images) // columns)
    sheet = np.full((rows * height + gap, columns * width + gap, 3), 255, np.uint8)
    for index, image in enumerate(images):
        top, left = index // columns * height + gap, index % columns * width + gap
        sheet[top : top + image.shape[0], left : left + image.shape[1]] = image
    return sheet
