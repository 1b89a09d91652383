"""Boxes and masks on a frame, and the prior of a static mask."""

from collections.abc import Sequence

import cv2
import numpy as np
from PIL import Image, ImageDraw

from mmvitpose.structures import Detections
from mmvitpose.visualization.images import captioned, font, tile
from mmvitpose.visualization.segments import class_colours

_REASONS = dict(static=(255, 150, 0), dynamic=(0, 220, 0), changed=(60, 60, 255), given=(255,) * 3)
_LEGEND = "blue: static, green: dynamic, red: changed"


def _over_frame(regions: np.ndarray, region: Sequence[float], frame: np.ndarray) -> np.ndarray:
    """A value for each region, as one for each pixel."""
    down, across = (
        np.minimum((np.arange(side) + 0.5) // length, count - 1).astype(int)
        for side, length, count in zip(frame.shape, region, regions.shape[:2], strict=False)
    )
    return regions[down][:, across]


def _with_masks(
    frame: np.ndarray, masks: dict[str, np.ndarray], region: Sequence[float]
) -> np.ndarray:
    if not masks:
        return frame
    regions = {
        name: _over_frame(mask.view(np.uint8), region, frame) for name, mask in masks.items()
    }
    picture = np.where(np.any([*regions.values()], 0)[..., None], frame, frame // 2)
    for reason, mask in regions.items():
        outlines, _ = cv2.findContours(
            np.ascontiguousarray(mask), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE
        )
        cv2.drawContours(picture, outlines, -1, _REASONS[reason], 1 + frame.shape[1] // 1000)
    return picture


def draw_detections(
    frame: np.ndarray,
    found: Detections,
    names: Sequence[str],
    min_score: float = 0.5,
    title: str = "",
) -> np.ndarray:
    """A BGR frame with the regions that were computed and the boxes, under a caption."""
    picture = Image.fromarray(_with_masks(frame, found.masks, found.region))
    zoom, colours = max(1, frame.shape[1] // 1000), class_colours(min(len(names), 255))
    pen, letters = ImageDraw.Draw(picture), font(11 * zoom)
    for box, score, label in zip(found.boxes, found.scores, found.labels, strict=True):
        if score > min_score:
            text = f"{' '.join(names[label][:30].split())} " * (len(names) > 1) + f"{score:.2f}"
            colour = tuple(colours[label % 255].tolist()) if len(names) > 1 else (0, 255, 255)
            pen.rectangle(box.tolist(), outline=colour, width=2 * zoom)
            corner = float(box[0]), max(0.0, float(box[1]) - 14 * zoom)
            pen.text(corner, text, "white", letters, stroke_width=zoom, stroke_fill="black")
    kept = f"{found.cost.image_keep_rate:.0%} computed"
    return captioned(np.asarray(picture), f"{title} {kept}", _LEGEND * bool(found.masks))


def draw_prior(
    frame: np.ndarray, prior: np.ndarray, static: np.ndarray, region: Sequence[float]
) -> np.ndarray:
    """The regions' scores over a frame, beside the static mask that they give."""
    levels = np.sqrt(prior / max(prior.max(), 1e-9)) * 255
    heat = _over_frame(
        cv2.applyColorMap(levels.astype(np.uint8), cv2.COLORMAP_INFERNO), region, frame
    )
    scores = captioned(
        cv2.addWeighted(frame, 0.35, heat, 0.65, 0), "prior", "the training boxes, added up"
    )
    kept = _with_masks(frame, dict(static=static), region)
    return tile([scores, captioned(kept, "static mask", f"{static.mean():.0%} of the canvas")])
