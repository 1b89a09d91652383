"""Boxes with a few words each, fast enough for video."""

from collections.abc import Sequence
from functools import lru_cache

import cv2
import numpy as np
from PIL import Image, ImageDraw

from mmvitpose.visualization.images import font
from mmvitpose.visualization.segments import class_colours

Colour = tuple[int, ...]
_COLOURS: list[Colour] = [tuple(own) for own in class_colours(255)[:255].tolist()]


def draw_boxes(
    image: np.ndarray, boxes: np.ndarray, texts: Sequence[str], groups: Sequence[int]
) -> None:
    """In place. Boxes of one group have one colour."""
    zoom = max(1, round(max(image.shape) / 1000))
    corners = boxes.clip(-1e5, 1e5).round().astype(int).tolist()
    for (left, top, right, bottom), text, group in zip(corners, texts, groups, strict=True):
        colour = _COLOURS[group % len(_COLOURS)]
        cv2.rectangle(image, (left, top), (right, bottom), colour, zoom)
        if text:
            tag = _tag(" ".join(text[:40].split()), colour, zoom)
            place = image[max(0, top - len(tag)) :, max(0, left) :][: len(tag), : tag.shape[1]]
            place[:] = tag[: place.shape[0], : place.shape[1]]


@lru_cache(512)
def _tag(text: str, colour: Colour, zoom: int) -> np.ndarray:
    letters = font(11 * zoom)
    tag = Image.new("RGB", (round(letters.getlength(text)) + 4 * zoom, 14 * zoom), colour)
    is_light = np.dot(colour, (0.1, 0.6, 0.3)) > 140
    ImageDraw.Draw(tag).text((2 * zoom, 0), text, "black" if is_light else "white", letters)
    return np.asarray(tag)
