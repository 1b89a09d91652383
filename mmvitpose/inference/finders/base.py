from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from mmvitpose.inference.crops import whole_image
from mmvitpose.inference.prediction import Prediction

OTHER_SOURCES = (
    "Boxes can come from a file (`--boxes FILE`), the whole frame (`--boxes whole`), or one of "
    "our or mmdet's detectors (`--detector`)."
)


class Finder(Protocol):
    @property
    def classes(self) -> list[str]: ...

    def __call__(self, frames: Sequence[Prediction]) -> None:
        """Set the `boxes`, `scores` and `labels` of each, or its `error`."""


class WholeFrame:
    def __init__(self) -> None:
        self.classes = ["object"]

    def __call__(self, frames: Sequence[Prediction]) -> None:
        for frame in frames:
            set_boxes(frame, whole_image(frame.image))


def set_boxes(frame: Prediction, boxes: Any, scores: Any = 1, labels: Any = "object") -> None:
    frame.boxes = np.array(boxes, np.float32).reshape(-1, 4)
    frame.scores = np.full(len(frame.boxes), scores, np.float32)
    frame.labels = np.full(len(frame.boxes), np.array(labels, str))
