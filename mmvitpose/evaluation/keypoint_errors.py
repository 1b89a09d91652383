from collections.abc import Sequence
from typing import Any

import numpy as np
from mmengine.evaluator import BaseMetric

from mmvitpose.registry import METRICS


@METRICS.register_module()
class KeypointErrors(BaseMetric):
    """The distance from each labelled keypoint, in the photo's pixels.

    PCK is the share that lie within `threshold` of their box's longer side.
    """

    default_prefix = "keypoints"
    table_title = "keypoint"
    dataset_meta: Any

    def __init__(self, threshold: float = 0.05, prefix: str | None = None) -> None:
        super().__init__(prefix=prefix)
        self.threshold = threshold
        self.per_class: dict[str, dict[str, float | None]] = {}

    def process(self, data_batch: Any, data_samples: Sequence[dict[str, Any]]) -> None:
        for sample in data_samples:
            truth = sample["gt_instances"]
            errors = np.linalg.norm(
                sample["pred_instances"]["keypoints"] - truth["keypoints"], axis=2
            )
            errors = np.where(truth["keypoints_visible"] > 0, errors, np.nan)[0]
            side = np.ptp(truth["bboxes"].reshape(2, 2), axis=0).max()
            self.results.append([errors, errors / side])

    def _summary(self, errors: np.ndarray, shares: np.ndarray) -> dict[str, Any]:
        errors, shares = (own[~np.isnan(own)] for own in (errors, shares))
        if not errors.size:
            return dict.fromkeys(("PCK", "median_error", "mean_error"))
        values = (shares <= self.threshold).mean(), np.median(errors), errors.mean()
        return dict(zip(("PCK", "median_error", "mean_error"), map(float, values), strict=True))

    def compute_metrics(self, results: list[list[np.ndarray]]) -> dict[str, float]:
        errors, shares = np.moveaxis(np.array(results), 1, 0)
        self.per_class = {
            name: self._summary(errors[:, index], shares[:, index])
            for index, name in self.dataset_meta["keypoint_id2name"].items()
        }
        return self._summary(errors, shares)
