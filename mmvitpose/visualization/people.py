from collections.abc import Sequence

import cv2
import numpy as np

from mmvitpose.visualization.attention import colour_over
from mmvitpose.visualization.images import captioned, tile
from mmvitpose.visualization.pose import at_tile_height

_THUMBNAIL = (72, 144)
_PLACES = 10
_RIGHT, _WRONG = (70, 170, 0), (40, 40, 220)


def draw_matches(images: Sequence[np.ndarray], people: Sequence[str | None]) -> np.ndarray:
    """A query, and then its nearest in order, each framed by whether it is the same person."""
    tiles = []
    for place, (image, person) in enumerate(zip(images, people, strict=True)):
        thumbnail, right = (
            cv2.resize(image, _THUMBNAIL, interpolation=cv2.INTER_AREA),
            person == people[0],
        )
        if place:
            cv2.rectangle(thumbnail, (0, 0, *_THUMBNAIL), _RIGHT if right else _WRONG, 6)
        title = f"{place} {'✓' if right else '✗'}" if place else "query"
        tiles.append(captioned(thumbnail, title, person or "nobody"))
    blanks = [np.full_like(tiles[0], 255)] * (1 + _PLACES - len(tiles))
    return tile(tiles + blanks, columns=1 + _PLACES)


def draw_heat(crop: np.ndarray, heat: np.ndarray | None, title: str) -> np.ndarray:
    """`heat` (H, W) runs from 0 to 1."""
    return captioned(at_tile_height(crop if heat is None else colour_over(crop, heat)), title, "")
