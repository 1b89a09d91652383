from typing import Any

import cv2
import numpy as np
from mmengine.dist import is_main_process

from mmvitpose.datasets.photos import read_photo
from mmvitpose.engine.hooks.pictures import PredictionHook
from mmvitpose.registry import HOOKS
from mmvitpose.visualization import tile
from mmvitpose.visualization.images import captioned
from mmvitpose.visualization.segments import (
    by_area,
    class_colours,
    draw_segments,
    paint,
    with_legend,
)

SHEET_SIZE = 5
_TILE_SIDE = 360


@HOOKS.register_module()
class SegmentVisualizationHook(PredictionHook):
    """Draw `predictions.png` at each validation and test: photos, their labels and predictions."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._seen = 0
        self._rows: list[list[np.ndarray]] = []

    def after_predictions(
        self, runner: Any, batch_idx: int, data_batch: Any, outputs: Any, mode: str
    ) -> None:
        batches = len(getattr(runner, f"{mode}_dataloader"))
        if is_main_process():
            wanted = -(-SHEET_SIZE * (batch_idx + 1) // batches) - len(self._rows)  # from all over
            self._rows += map(_thumbnails, outputs[:wanted])
        palette = getattr(runner, f"{mode}_evaluator").dataset_meta.get("palette")
        for sample in outputs[-self._seen % self.interval :: self.interval] if self.enable else ():
            found = sample["prediction"].cpu().numpy()
            picture = draw_segments(_photo(sample), found, sample["classes"], palette)
            self.present(runner, picture, f"{sample['name']}_segments.jpg")
        self._seen += len(outputs)

    def _after_epoch(self, runner: Any, mode: str = "") -> None:
        if self._rows:
            names, meta = (
                runner.bare_model.classes,
                getattr(runner, f"{mode}_evaluator").dataset_meta,
            )
            colours = class_colours(len(names), meta.get("palette"))
            tiles = [
                captioned(picture, title, "")
                for photo, labels, found in self._rows
                for title, picture in (
                    ("photo", photo),
                    ("labels", paint(photo, labels, colours)),
                    ("prediction", paint(photo, found, colours)),
                )
            ]
            shown = by_area(*(own for row in self._rows for own in row[1:]))
            sheet = with_legend(tile(tiles, columns=3), shown, names, colours)
            self.save_sheet(runner, sheet, "predictions.png")
        self._seen, self._rows = 0, []


def _photo(sample: dict[str, Any]) -> np.ndarray:
    return read_photo(sample["img_path"], sample["upright"])


def _thumbnails(sample: dict[str, Any]) -> list[np.ndarray]:
    """The photo, its labels and the prediction."""
    photo = _photo(sample)
    size = [max(1, round(side * _TILE_SIDE / max(photo.shape))) for side in photo.shape[1::-1]]
    maps = [sample[key].cpu().numpy() for key in ("labels", "prediction")]
    return [
        cv2.resize(photo, size, interpolation=cv2.INTER_AREA),
        *(cv2.resize(own, size, interpolation=cv2.INTER_NEAREST_EXACT) for own in maps),
    ]
