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
    explanations: Sequence[Explanation],
    area: str,
    queries: Sequence[Query],
    layers: Sequence[int] = (-1,),
    threshold: float = 0.0,
) -> Iterator[np.ndarray]:
    """Sheets for one box. With several layers or models, each query has a row for each model."""
    for start in range(0, len(queries), _QUERIES_PER_SHEET):
        own = queries[start : start + _QUERIES_PER_SHEET]
        by_model = [_rows(each, area, own, layers, threshold) for each in explanations]
        rows = [row for alike in zip(*by_model, strict=True) for row in alike]
        if len(layers) == len(explanations) == 1:
            yield tile([rows[0][0], *(panel for _, panel in rows)], columns=5)
        else:
            yield tile([panel for row in rows for panel in row], columns=1 + len(layers))


def _rows(
    explanation: Explanation,
    area: str,
    queries: Sequence[Query],
    layers: Sequence[int],
    threshold: float,
) -> list[list[np.ndarray]]:
    """For each query, the prediction and then a panel for each layer."""
    note = explanation.title or (f"threshold {threshold:g}" if threshold else "")
    first = captioned(draw_prediction(explanation), area, note)
    rows, points = [[first] for _ in queries], explanation.locate(queries)
    for layer in layers:
        maps, number = explanation.area(area, queries, layer), layer % len(explanation.matrices) + 1
        for row, query, point, values in zip(rows, queries, points, maps, strict=True):
            image = at_tile_height(overlay(values, explanation, threshold))
            if np.isfinite(point).all():
                _mark(image, (point + 0.5) * len(image) / len(explanation.crop) - 0.5)
            name = query if isinstance(query, str) else f"({query[0]:.0f}, {query[1]:.0f})"
            row.append(captioned(image, name, f"layer {number}, peak {values.max():.2g}"))
    return rows


def draw_prediction(explanation: Explanation) -> np.ndarray:
    if not explanation.names:
        return at_tile_height(
            explanation.crop if explanation.painted is None else explanation.painted
        )
    keypoints = explanation.locate(explanation.names) / np.subtract(
        explanation.crop.shape[1::-1], 1
    )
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
    """A map of tokens over its crop. The colours run from 0 to the map's own peak."""
    spread = over_crop(values, explanation)
    return colour_over(explanation.crop, spread * (spread > threshold) / max(values.max(), 1e-12))


def colour_over(crop: np.ndarray, heat: np.ndarray) -> np.ndarray:
    """The crop turns grey, so that all colour is `heat` (H, W), from 0 to 1."""
    grey = cv2.cvtColor(crop, cv2.COLOR_BGR2GRAY)[..., None] * DIMMING
    levels = (heat * 255).round().astype(np.uint8)
    return (grey + OPACITY[levels, None] * (PALETTE[levels] - grey)).round().astype(np.uint8)


def _mark(image: np.ndarray, point: np.ndarray) -> None:
    centre = point.clip(0, np.subtract(image.shape[1::-1], 1)).round().astype(int).tolist()
    for shade, stroke in ((0, 3), (255, 1)):
        cv2.circle(image, centre, 6, [shade] * 3, stroke, cv2.LINE_AA)
