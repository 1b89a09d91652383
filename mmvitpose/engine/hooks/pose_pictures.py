from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from mmengine.dist import is_main_process
from mmpose.structures import PoseDataSample

from mmvitpose.datasets.photos import read_photo
from mmvitpose.engine.hooks.pictures import PredictionHook
from mmvitpose.registry import HOOKS
from mmvitpose.visualization import draw_crop, draw_pose, tile

SHEET_SIZE = 24


@HOOKS.register_module()
class PoseVisualizationHook(PredictionHook):
    """Draw a sheet of predictions, `predictions.png`, at each validation and test.

    Keypoints that score below `kpt_thr` are left out.
    """

    def __init__(self, kpt_thr: float = 0.2, **options: Any) -> None:
        super().__init__(**options)
        self.kpt_thr = kpt_thr
        self._seen = 0
        self._tiles: dict[Any, Callable[[], np.ndarray]] = {}

    def after_predictions(
        self, runner: Any, batch_idx: int, data_batch: Any, outputs: Any, mode: str
    ) -> None:
        skeleton = getattr(runner, f"{mode}_evaluator").dataset_meta
        room = SHEET_SIZE
        if each := skeleton.get("datasets"):  # they share the sheet
            source = data_batch["data_samples"].instances[0]["source"]
            skeleton, room = each[source], room * (list(each).index(source) + 1) // len(each)
        if is_main_process() and len(self._tiles) < room:
            self._collect(data_batch["inputs"], outputs, skeleton, room)
        if self.enable:
            for sample in outputs[-self._seen % self.interval :: self.interval]:
                self._draw_on_photo(runner, sample, skeleton)
            self._seen += len(outputs)

    def _collect(
        self, crops: Any, samples: Sequence[PoseDataSample], skeleton: dict, room: int
    ) -> None:
        """One instance from each photo, leaving out what the detector itself doubts."""
        for crop, sample in zip(crops, samples, strict=True):
            found = sample.pred_instances
            photo = sample.img_path, sample.get("source")
            wanted = photo not in self._tiles and len(self._tiles) < room
            if wanted and (found.bbox_scores[0] >= 0.5 or not self._tiles):
                points = (found.keypoints[0] - sample.input_center) / sample.input_scale + 0.5
                shown = found.keypoint_scores[0] >= self.kpt_thr
                pixels = crop.clone().permute(1, 2, 0).numpy()  # a view would keep the whole batch
                self._tiles[photo] = partial(draw_crop, pixels, points, shown, skeleton)

    def _draw_on_photo(self, runner: Any, sample: PoseDataSample, skeleton: dict) -> None:
        photo, found = (
            read_photo(sample.img_path, sample.get("upright", True)),
            sample.pred_instances,
        )
        shown = found.keypoint_scores[0] >= self.kpt_thr
        draw_pose(photo, found.keypoints[0], shown, skeleton, box=found.bboxes[0])
        name = f"{Path(sample.img_path).stem}_pose_{Path(str(sample.id)).name}.jpg"
        self.present(runner, photo, Path(sample.get("source", ""), name))

    def _after_epoch(self, runner: Any, mode: str = "") -> None:
        if self._tiles:
            sheet = tile([draw() for draw in self._tiles.values()])
            self.save_sheet(runner, sheet, "predictions.png")
        self._seen, self._tiles = 0, {}
