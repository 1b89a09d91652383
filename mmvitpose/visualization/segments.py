"""Classes in colour over their photo, and the legend that names them."""

import colorsys
from collections.abc import Sequence

import cv2
import numpy as np
from PIL import Image, ImageDraw

from mmvitpose.classes import check_palette
from mmvitpose.structures import IGNORED
from mmvitpose.visualization.images import font

_OPACITY = 0.6
_GOLDEN_TURN = 0.618034  # keeps the hues of neighbouring classes apart
_LINE = 22  # pixels


def class_colours(count: int, palette: Sequence[Sequence[int]] | None = None) -> np.ndarray:
    """(256, 3), BGR, from a dataset's RGB `palette` if it has one. Unlabelled pixels are black."""
    if palette is None:
        shades = [(0.85, 1.0), (0.5, 0.95), (0.9, 0.65)]
        hsv = [
            ((0.6 + index * _GOLDEN_TURN) % 1, *shades[index // 5 % 3]) for index in range(count)
        ]
        palette = [[round(255 * part) for part in colorsys.hsv_to_rgb(*own)] for own in hsv]
    check_palette(palette, count)
    colours = np.zeros((256, 3), np.uint8)
    colours[:count] = np.clip(palette, 0, 255)[:, ::-1]
    return colours


def paint(photo: np.ndarray, classes: np.ndarray, colours: np.ndarray) -> np.ndarray:
    """The photo turns grey, so that all colour is a class's. `classes` may be of another size."""
    classes = cv2.resize(classes, photo.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    painted = cv2.applyColorMap(classes, colours[:, None])
    grey = cv2.cvtColor(cv2.cvtColor(photo, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)
    return cv2.addWeighted(painted, _OPACITY, grey, 1 - _OPACITY, 0)


def by_area(*class_maps: np.ndarray) -> list[int]:
    """The classes that occur, the largest first."""
    areas = sum(cv2.calcHist([own], [0], None, [256], [0, 256]).ravel() for own in class_maps)
    return np.argsort(np.negative(areas), kind="stable")[: np.count_nonzero(areas)].tolist()


def with_legend(
    picture: np.ndarray, shown: Sequence[int], names: Sequence[str], colours: np.ndarray
) -> np.ndarray:
    """The picture above the names of the classes `shown`, whose text grows with a large one."""
    zoom = max(1, picture.shape[1] // 1000)
    line, letters = _LINE * zoom, font(14 * zoom)
    texts = ["unlabelled" if own == IGNORED else " ".join(names[own][:40].split()) for own in shown]
    lengths = [round(letters.getlength(text)) + 3 * line // 2 for text in texts]
    width, places, left, top = max(picture.shape[1], *lengths), [], 0, 0
    for length in lengths:
        left, top = (0, top + line) if left + length > width else (left, top)
        places.append((left + 4 * zoom, top + 4 * zoom))
        left += length
    legend = Image.new("RGB", (width, top + line + 4 * zoom), "white")
    pen = ImageDraw.Draw(legend)
    for index, text, (x, y) in zip(shown, texts, places, strict=True):
        swatch = (_OPACITY * colours[index] + (1 - _OPACITY) * 128).astype(int)  # as over mid grey
        pen.rectangle((x, y, x + 15 * zoom, y + 15 * zoom), tuple(swatch))
        pen.text((x + 20 * zoom, y), text, "black", letters)
    margin = [(0, 0), (0, width - picture.shape[1]), (0, 0)]
    return np.concatenate([np.pad(picture, margin, constant_values=255), np.asarray(legend)])


def draw_segments(
    photo: np.ndarray,
    classes: np.ndarray,
    names: Sequence[str],
    palette: Sequence[Sequence[int]] | None = None,
) -> np.ndarray:
    """An overlay of `classes` (H, W) on a BGR photo, with a legend of those that occur."""
    colours = class_colours(len(names), palette)
    return with_legend(paint(photo, classes, colours), by_area(classes), names, colours)
