from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from mmvitpose.datasets.transforms import to_planes
from mmvitpose.errors import InputError
from mmvitpose.inference.prediction import Prediction
from mmvitpose.inference.tasks.base import Task
from mmvitpose.visualization.segments import by_area, class_colours, paint, with_legend

_MOST_IN_A_VIDEOS_LEGEND = 32


class SegmentationTask(Task):
    name = "segmentation"

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.classes = self.model.classes
        self._colours = class_colours(len(self.classes), self.model.dataset_meta.get("palette"))

    @torch.no_grad()
    def __call__(self, frames: Sequence[Prediction]) -> None:
        fitting = list(filter(self._fits, frames))
        images = [self.model.data_preprocessor.normalise(to_planes(own.image)) for own in fitting]
        with self.precision.autocast():
            found = self.model.segment(images, [own.source for own in fitting])
        for frame, classes in zip(fitting, found, strict=True):
            frame.segments = classes.cpu().numpy()

    def _fits(self, frame: Prediction) -> bool:
        try:
            self.model.testing.views(*frame.image.shape[:2], frame.source)
        except InputError as error:
            frame.error = str(error)
        return not frame.error

    def draw(self, picture: np.ndarray, found: Prediction) -> np.ndarray:
        painted = paint(picture, found.segments, self._colours)
        if found.frame is None:
            return with_legend(painted, by_area(found.segments), self.classes, self._colours)
        if len(self.classes) > _MOST_IN_A_VIDEOS_LEGEND:  # which must keep its size
            return painted
        return with_legend(painted, range(len(self.classes)), self.classes, self._colours)

    def describe(self) -> dict[str, Any]:
        return dict(classes=self.classes, palette=self._colours[: len(self.classes), ::-1])
