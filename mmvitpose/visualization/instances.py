"""Boxes with a few words each, fast enough for video."""

import zlib
from collections.abc import Sequence
from functools import lru_cache

import cv2
import numpy as np
from PIL import Image, ImageDraw

from mmvitpose.visualization.images import font
from mmvitpose.visualization.segments import class_colours

Colour = tuple[int, ...]
_GO_WITHOUT_SAYING = ("object", "person")
_COLOURS: list[Colour] = [tuple(own) for own in class_colours(255)[:255].tolist()]


def draw_instances(
    image: np.ndarray,
    boxes: np.ndarray,
    labels: Sequence[str],
    scores: np.ndarray,
    track_ids: np.ndarray | None = None,
) -> None:
    """In place, coloured by track or else by class. A box around the whole image is left out."""
    zoom, (height, width) = max(1, round(max(image.shape) / 1000)), image.shape[:2]
    for index, box in enumerate(boxes.clip(-1e5, 1e5).round().astype(int).tolist()):
        if box == [0, 0, width - 1, height - 1]:
            continue
        left, top, right, bottom = box
        name = "" if labels[index] in _GO_WITHOUT_SAYING else labels[index]
        if track_ids is None:
            group = zlib.crc32(name.encode(errors="replace"))
            text = name + f" {scores[index]:.2f}" * bool(scores[index] != 1)
        else:
            group, text = track_ids[index], f"{name} {track_ids[index]}"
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
