import re
import zlib
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from mmengine.dist import is_main_process

from mmvitpose.engine.hooks.pictures import PredictionHook
from mmvitpose.registry import HOOKS
from mmvitpose.visualization import draw_detections, draw_prior, tile
from mmvitpose.visualization.video import Reel

SHEET_SIZE = 6
_TILE_WIDTH = 640


@HOOKS.register_module()
class DetectionVisualizationHook(PredictionHook):
    """Draw `predictions.png` and `prior.png`. `out_dir` gets each video, at `frame_rate`."""

    def __init__(self, frame_rate: float = 10, **options: Any) -> None:
        super().__init__(**options)
        self.frame_rate = frame_rate
        self._seen = 0
        self._tiles: list[np.ndarray] = []
        self._reel: Reel | None = None

    def after_predictions(
        self, runner: Any, batch_idx: int, data_batch: Any, outputs: Any, mode: str
    ) -> None:
        model, batches = runner.bare_model, len(getattr(runner, f"{mode}_dataloader"))
        for frame, sample in zip(data_batch["inputs"], outputs, strict=True):
            found, is_first = sample["detections"], not self._seen and is_main_process()
            if is_first and model.period > 1 and model.mask.uses_prior:
                prior = model.prior.cpu().numpy()
                sheet = draw_prior(frame.numpy(), prior, model.mask.static(prior), found.region)
                self.save_sheet(runner, sheet, "prior.png")
            on_sheet = len(self._tiles) < SHEET_SIZE * batch_idx / batches or is_first
            is_asked = self.enable and not self._seen % self.interval
            self._seen += 1
            if on_sheet or is_asked:
                title = f"{sample['video']}, frame {sample['frame']}:"
                picture = draw_detections(
                    frame.numpy(), found, model.classes, model.mask.min_score, title
                )
            if on_sheet:
                shrink = min(1, _TILE_WIDTH / picture.shape[1])
                self._tiles.append(
                    cv2.resize(picture, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
                )
            if is_asked:
                self._film(runner, sample["video"], picture)

    def _film(self, runner: Any, video: str, picture: np.ndarray) -> None:
        self.show_in_window(runner, picture)
        if not self.out_dir:
            return
        stem = Path(self.out_dir, _file_name(video))
        if not self._reel or self._reel.stem != stem:
            self._finish()
            self._reel = Reel(stem, self.frame_rate / self.interval)
        self._reel.add(picture)

    def _finish(self) -> None:
        if self._reel:
            self._reel.close()
        self._reel = None

    def _after_epoch(self, runner: Any, mode: str = "") -> None:
        self._finish()
        if self._tiles and is_main_process():
            self.save_sheet(runner, tile(self._tiles, columns=3), "predictions.png")
        self._seen, self._tiles = 0, []


def _file_name(video: str) -> str:
    """A video's name comes from the labels, and must not lead out of the folder."""
    name = re.sub(r"[^\w.-]", "_", video)[:50].lstrip(".")
    mark = f"-{zlib.crc32(video.encode(errors='replace')):08x}" * (name != video)
    return f"{name}{mark}_detections"
