"""Sheets of attention maps, drawn over their crop."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from mmvitpose.explanation import Explanation, Query
from mmvitpose.visualization.images import captioned, tile
from mmvitpose.visualization.pose import at_tile_height, draw_crop

PALETTE = cv2.applyColorMap(np.arange(256, dtype=np.uint8), cv2.COLORMAP_TURBO).reshape(256, 3)
OPACITY = 0.85 * np.linspace(0, 1, 256) ** 0.5  # weak weights still show
DIMMING = 0.7
_QUERIES_PER_SHEET = 19  # with the pose, that fills five columns
_SHOWN_SCORE = 0.3


def draw_areas(
    explanation: Explanation,
    area: str,
    queries: Sequence[Query],
    all_layers: bool = False,
    threshold: float = 0.0,
) -> Iterator[np.ndarray]:
    """Sheets of the last layer's maps or, with `all_layers`, of a row of maps for each query."""
    depth = len(explanation.matrices)
    maps = explanation.area(area, queries, "all" if all_layers else -1)
    maps, points = maps if all_layers else maps[None], explanation.locate(queries)
    pose = draw_prediction(explanation)

    def panel(layer: int, index: int) -> np.ndarray:
        values, query = maps[layer, index], queries[index]
        image = at_tile_height(overlay(values, explanation, threshold))
        _mark(image, (points[index] + 0.5) * len(image) / len(explanation.crop) - 0.5)
        name = query if isinstance(query, str) else f"({query[0]:.0f}, {query[1]:.0f})"
        number = depth - len(maps) + layer + 1
        return captioned(image, name, f"layer {number}, peak {values.max():.2g}")

    first = captioned(pose, f"{area} areas", f"threshold {threshold:g}" if threshold else "")
    for start in range(0, len(queries), _QUERIES_PER_SHEET):
        indices = range(start, min(start + _QUERIES_PER_SHEET, len(queries)))
        rows = [[panel(layer, index) for layer in range(len(maps))] for index in indices]
        if all_layers:
            yield tile([image for row in rows for image in (first, *row)], columns=depth + 1)
        else:
            yield tile([first, *(image for (image,) in rows)], columns=5)


def draw_prediction(explanation: Explanation) -> np.ndarray:
    keypoints = explanation.locate() / np.subtract(explanation.crop.shape[1::-1], 1)
    shown = explanation.scores >= _SHOWN_SCORE
    return draw_crop(explanation.crop, keypoints, shown, explanation.skeleton)


def over_crop(values: np.ndarray, explanation: Explanation) -> np.ndarray:
    """A map of tokens, upsampled bilinearly so that each value lies at the centre of its cell."""
    stride, origin = explanation.cells
    centre = origin + (stride - 1) / 2
    to_crop = np.array([[stride, 0, centre], [0, stride, centre]], np.float64)
    size = explanation.crop.shape[1::-1]
    return cv2.warpAffine(values, to_crop, size, borderMode=cv2.BORDER_REPLICATE)


def overlay(values: np.ndarray, explanation: Explanation, threshold: float) -> np.ndarray:
    """A map over its crop, which is grey so that all colour is attention: from 0 to the peak."""
    grey = cv2.cvtColor(explanation.crop, cv2.COLOR_BGR2GRAY)[..., None] * DIMMING
    spread = over_crop(values, explanation)
    levels = (spread / max(values.max(), 1e-12) * 255).round().astype(np.uint8)
    opacity = (OPACITY[levels] * (spread > threshold))[..., None]
    return (grey + opacity * (PALETTE[levels] - grey)).round().astype(np.uint8)


def _mark(image: np.ndarray, point: np.ndarray) -> None:
    centre = point.clip(0, np.subtract(image.shape[1::-1], 1)).round().astype(int).tolist()
    for shade, stroke in ((0, 3), (255, 1)):
        cv2.circle(image, centre, 6, [shade] * 3, stroke, cv2.LINE_AA)
