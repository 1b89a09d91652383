from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from mmvitpose.files import atomic_write


def save_image(image: np.ndarray, path: Path) -> None:
    with atomic_write(path, durable=False) as file:
        file.write(cv2.imencode(path.suffix, image)[1].tobytes())


def tile(images: Sequence[np.ndarray], columns: int = 8, gap: int = 4) -> np.ndarray:
    """Lay images of one size out in rows, on white."""
    height, width = np.add(images[0].shape[:2], gap)
    columns = min(columns, len(images))
    rows = -(-len(images) // columns)
    sheet = np.full((rows * height + gap, columns * width + gap, 3), 255, np.uint8)
    for index, image in enumerate(images):
        top, left = index // columns * height + gap, index % columns * width + gap
        sheet[top : top + height - gap, left : left + width - gap] = image
    return sheet
