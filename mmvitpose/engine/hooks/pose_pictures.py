from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from mmengine.dist import is_main_process, master_only
from mmengine.hooks import Hook
from mmpose.structures import PoseDataSample

from mmvitpose.console import say
from mmvitpose.datasets.photos import read_photo
from mmvitpose.registry import HOOKS
from mmvitpose.visualization import draw_crop, draw_pose, save_image, tile

SHEET_SIZE = 24


@HOOKS.register_module()
class PoseVisualizationHook(Hook):
    """Draw a sheet of predictions, `predictions.png`, at each validation and test.

    With `enable`, every `interval`-th prediction is also drawn on its photo, into `out_dir` or,
    with `show`, a window. Keypoints that score below `kpt_thr` are left out.
    """

    priority = "LOW"

    def __init__(
        self,
        enable: bool = False,
        out_dir: str | None = None,
        interval: int = 1,
        show: bool = False,
        wait_time: float = 1.0,
        kpt_thr: float = 0.2,
    ) -> None:
        self.enable = enable
        self.out_dir = out_dir
        self.interval = interval
        self.show = show
        self.wait_time = wait_time
        self.kpt_thr = kpt_thr
        self._seen = 0
        self._tiles: dict[Any, Callable[[], np.ndarray]] = {}
        self._sheet: Path | None = None

    def _after_iter(
        self,
        runner: Any,
        batch_idx: int,
        data_batch: Any = None,
        outputs: Any = None,
        mode: str = "",
    ) -> None:
        if mode == "train":
            return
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
        if self.out_dir:
            name = f"{Path(sample.img_path).stem}_pose_{Path(str(sample.id)).name}.jpg"
            save_image(photo, Path(self.out_dir, sample.get("source", ""), name))
        if self.show:
            runner.visualizer.show(photo[..., ::-1], wait_time=self.wait_time)

    def _after_epoch(self, runner: Any, mode: str = "") -> None:
        if self._tiles:
            self._sheet = Path(runner.work_dir, "predictions.png")
            save_image(tile([draw() for draw in self._tiles.values()]), self._sheet)
        self._seen, self._tiles = 0, {}

    @master_only
    def after_run(self, runner: Any) -> None:
        if self._sheet:
            say(f"Pictures: {self._sheet}" + (f" and {self.out_dir}" if self.out_dir else ""))
