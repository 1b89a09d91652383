from collections.abc import Sequence
from typing import Any

import numpy as np

from mmvitpose.inference.crops import build_pipeline, crop_request
from mmvitpose.inference.prediction import Prediction
from mmvitpose.inference.tasks.base import Task, share_out
from mmvitpose.models.pose_estimator import check_keypoint_count
from mmvitpose.structures import PosePredictions
from mmvitpose.visualization import draw_pose

MIN_DRAWN_SCORE = 0.2


class PoseTask(Task):
    name = "pose"
    takes_boxes = True

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.skeleton, self._pipeline = self.model.dataset_meta, build_pipeline(self.model)
        check_keypoint_count(getattr(self.model, "head", None), self.skeleton, "model.head")
        self.names = list(map(str, self.skeleton["keypoint_id2name"].values()))
        self.sees_whole_frames = bool(self.model.cfg.test_dataloader.dataset.get("whole_frame"))
        self.is_for_people = _is_human(" ".join(self.names).lower())

    def __call__(self, frames: Sequence[Prediction]) -> None:
        crops = (
            self._pipeline(crop_request(self.model, frame.image, box))
            for frame in frames
            for box in frame.boxes
        )
        nothing = np.empty((0, len(self.names), 3), np.float32)
        found = np.concatenate([nothing, *map(_as_array, self.run(crops))])
        share_out(frames, "keypoints", found[..., :2])
        share_out(frames, "keypoint_scores", found[..., 2])

    def draw(self, picture: np.ndarray, found: Prediction) -> np.ndarray:
        for box, points, scores in zip(
            found.boxes, found.keypoints, found.keypoint_scores, strict=True
        ):
            draw_pose(
                picture, points, scores >= MIN_DRAWN_SCORE, self.skeleton, box, outlined=False
            )
        return picture

    def describe(self) -> dict[str, Any]:
        return dict(keypoints=self.names, skeleton=self.skeleton["skeleton_links"])


def _is_human(names: str) -> bool:
    """Animals have wrists too."""
    is_animal = any(part in names for part in ("tail", "paw", "snout", "wing", "hoof"))
    return "shoulder" in names and "wrist" in names and not is_animal


def _as_array(outputs: Any) -> np.ndarray:
    """(B, K, 3): x, y and score."""
    if isinstance(outputs, PosePredictions):
        return np.dstack([outputs.keypoints, outputs.scores]).astype(np.float32)
    found = [sample.pred_instances for sample in outputs]
    return np.vstack([np.dstack([own.keypoints, own.keypoint_scores]) for own in found], dtype="f")
