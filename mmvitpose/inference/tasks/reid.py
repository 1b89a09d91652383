from collections.abc import Sequence
from typing import Any

import numpy as np

from mmvitpose.inference.crops import build_pipeline, cut_out
from mmvitpose.inference.prediction import Prediction
from mmvitpose.inference.tasks.base import Task, share_out


class ReIDTask(Task):
    name = "reid"
    takes_boxes = True
    sees_whole_frames = True  # its inputs are crops, unless boxes are asked for
    is_for_people = True

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self._pipeline = build_pipeline(self.model)

    def __call__(self, frames: Sequence[Prediction]) -> None:
        crops = (
            self._pipeline(dict(img=cut_out(frame.image, box)[0]))
            for frame in frames
            for box in frame.boxes
        )
        vectors = [crop["embedding"] for batch in self.run(crops) for crop in batch]
        width = self.model.embedding_width
        share_out(frames, "embeddings", np.array(vectors, np.float32).reshape(-1, width))

    def describe(self) -> dict[str, Any]:
        return dict(embedding_width=self.model.embedding_width)
