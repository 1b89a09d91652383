"""mmpose's COCO metrics, on annotations read as our datasets read them."""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np
from mmengine.logging import MessageHub
from mmpose import evaluation as stock
from xtcocotools.coco import COCO
from xtcocotools.cocoeval import COCOeval

from mmvitpose.console import prints_to_log
from mmvitpose.datasets.coco_files import read_annotations
from mmvitpose.errors import InputError
from mmvitpose.evaluation.oks import oks_nms, pose_scores
from mmvitpose.registry import METRICS
from mmvitpose.structures import PosePredictions

NAMES = [kind + part for kind in ("AP", "AR") for part in ("", " .5", " .75", " (M)", " (L)")]


class Poses(NamedTuple):
    image_ids: np.ndarray
    category_ids: np.ndarray
    boxes: np.ndarray  # (N, 4), as corners
    box_scores: np.ndarray
    crop_areas: np.ndarray
    keypoints: np.ndarray
    keypoint_scores: np.ndarray


@METRICS.register_module()
class CocoMetric(stock.CocoMetric):
    """Rescoring, OKS NMS and AP. Without `ann_file`, it scores against the dataset's own."""

    def __init__(self, ann_file: str | None = None, **options: Any) -> None:
        super().__init__(**options)
        self.ann_file = ann_file

    @property
    def dataset_meta(self) -> dict[str, Any] | None:
        return self._dataset_meta

    @dataset_meta.setter
    def dataset_meta(self, meta: dict[str, Any]) -> None:
        # The dataset that was built just before this metric has left its file's name here.
        hub = MessageHub.get_current_instance()
        if path := self.ann_file or hub.get_info(f"{meta['dataset_name']}_ann_file"):
            content = read_annotations(path, meta["num_keypoints"])
            if not (content["annotations"] or self.format_only):
                raise InputError(
                    f"{path} has no annotations to score against. To save predictions alone, "
                    "set the evaluator's `format_only=True` and `outfile_prefix`."
                )
            self.coco = COCO(path, ann_data=content)
        stock.CocoMetric.dataset_meta.fset(self, meta)

    def check_dataset(self, dataset: Any) -> None:
        if hasattr(dataset, "as_coco") and not self.ann_file:
            with prints_to_log():
                self.coco = COCO(str(dataset.source), ann_data=dataset.as_coco())

    def takes_whole(self, predictions: Any) -> bool:
        """Whether the paper's protocol applies, on arrays. Other options run mmpose's own code."""
        protocol = (self.iou_type, self.score_mode, self.nms_mode)
        extras = (self.outfile_prefix, self.pred_converter, self.gt_converter)
        return (
            isinstance(predictions, PosePredictions)
            and type(self) is CocoMetric  # a subclass may override any of mmpose's steps
            and protocol == ("keypoints", "bbox_keypoint", "oks_nms")
            and self.coco is not None
            and not any(extras)
        )

    def process_whole(self, predictions: PosePredictions) -> None:
        batch = predictions.batch
        self.results.append(
            Poses(
                np.array([instance["img_id"] for instance in batch.instances], object),
                np.array([instance.get("category_id", 1) for instance in batch.instances]),
                batch.stack("bbox")[:, 0],
                batch.stack("bbox_score")[:, 0],
                batch.stack("input_scale").prod(1),
                predictions.keypoints,
                predictions.scores,
            )
        )

    def compute_metrics(self, results: list) -> dict[str, float]:
        if not isinstance(results[0], Poses):
            return super().compute_metrics(results)
        found = self._best_poses(Poses(*map(np.concatenate, zip(*results, strict=True))))
        sigmas = self._dataset_meta["sigmas"]
        scoring = COCOeval(self.coco, self.coco.loadRes(found), "keypoints", sigmas, self.use_area)
        scoring.evaluate()
        scoring.accumulate()
        scoring.summarize()
        return dict(zip(NAMES, scoring.stats, strict=True))

    def _best_poses(self, poses: Poses) -> list[dict[str, Any]]:
        """What rescoring and NMS leave, in COCO's result format."""
        scores = pose_scores(poses.box_scores, poses.keypoint_scores, self.keypoint_score_thr)
        photos = defaultdict(list)
        for index, image_id in enumerate(poses.image_ids):
            photos[image_id].append(index)
        kept: list[int] = []
        for members in map(np.array, photos.values()):
            candidates = poses.keypoints[members], scores[members], poses.crop_areas[members]
            kept.extend(members[oks_nms(*candidates, self._dataset_meta["sigmas"], self.nms_thr)])

        corners = poses.boxes[kept]
        columns = dict(
            image_id=poses.image_ids[kept],
            category_id=poses.category_ids[kept],
            bbox=np.hstack([corners[:, :2], corners[:, 2:] - corners[:, :2]]),
            score=scores[kept],
            keypoints=np.dstack([poses.keypoints, poses.keypoint_scores])[kept].reshape(
                len(kept), -1
            ),
        )
        rows = zip(*(column.tolist() for column in columns.values()), strict=True)
        return [dict(zip(columns, row, strict=True)) for row in rows]


@METRICS.register_module()
class CocoWholeBodyMetric(CocoMetric, stock.CocoWholeBodyMetric):
    pass
