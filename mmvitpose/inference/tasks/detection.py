from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from mmvitpose.inference.prediction import Prediction
from mmvitpose.inference.tasks.base import Task
from mmvitpose.models.maskvd import Stream


class DetectionTask(Task):
    name = "detection"
    finds_boxes = True

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.classes, self._stream = self.model.classes, Stream(self.model)

    def __call__(self, frames: Sequence[Prediction]) -> None:
        for frame in frames:
            pixels = torch.from_numpy(np.require(frame.image, requirements=["C", "W"]))
            place = frame.video, frame.frame or 0  # one that follows no other is computed whole
            with self.precision.autocast():
                found = self._stream(pixels.to(self.model.prior.device), place)
            frame.boxes, frame.scores = found.boxes.astype(np.float32), found.scores
            frame.labels = np.array(self.classes)[found.labels]

    def describe(self) -> dict[str, Any]:
        return dict(classes=self.classes)
