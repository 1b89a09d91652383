from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, ClassVar

import numpy as np
import torch
from mmpose.models import TopdownPoseEstimator

from mmvitpose.engine.inference import inference_copy, predict
from mmvitpose.engine.precision import Precision, widen_stock_head
from mmvitpose.errors import InputError
from mmvitpose.inference.crops import check_ready
from mmvitpose.inference.prediction import Prediction
from mmvitpose.structures import collate


class Task:
    """Runs a model whose `task` is this class's `name`. Defining a subclass registers it.

    A subclass overrides `__call__`, and may override `draw` and `describe`.
    """

    name: str
    finds_boxes = False  # if so, it is a `Finder`
    takes_boxes = False
    # Where those come from by default: the whole frame, else a detector of people, else nowhere.
    sees_whole_frames = False
    is_for_people = False
    known: ClassVar[dict[str, type["Task"]]] = {}

    def __init_subclass__(cls) -> None:
        if "name" in vars(cls):
            cls.known[cls.name] = cls

    def __init__(
        self, model: Any, device: torch.device, precision: Precision, batch_size: int
    ) -> None:
        check_ready(model)
        self.model: Any = inference_copy(model, precision).to(device)
        widen_stock_head(self.model, precision)
        self.precision, self.batch_size = precision, batch_size

    @property
    def has_boxes(self) -> bool:
        return self.finds_boxes or self.takes_boxes

    def __call__(self, frames: Sequence[Prediction]) -> None:
        """Fill in the results, or the `error`, of each. They may come from several inputs."""
        raise NotImplementedError

    def draw(self, picture: np.ndarray, found: Prediction) -> np.ndarray:
        """`picture` is a copy, on which any boxes are drawn already."""
        return picture

    def describe(self) -> dict[str, Any]:
        """What a reader of the results needs to know, as plain data."""
        return {}

    def run(self, samples: Iterable[dict[str, Any]]) -> Iterator[Any]:
        """The model's output for each batch of a pipeline's `samples`."""
        samples = iter(samples)
        while some := list(islice(samples, self.batch_size)):
            yield predict(self.model, collate(some), self.precision)


def task_for(model: Any, device: torch.device, precision: Precision, batch_size: int) -> Task:
    name = getattr(model, "task", "pose" if isinstance(model, TopdownPoseEstimator) else "")
    if name not in Task.known:
        raise InputError(f"{type(model).__name__} predicts nothing. Train a task's model from it.")
    return Task.known[name](model, device, precision, batch_size)


def share_out(frames: Sequence[Prediction], name: str, values: np.ndarray) -> None:
    """Give each frame the rows for its boxes."""
    if not np.isfinite(values).all():
        raise InputError("The model's results are not finite. Its weights may have diverged.")
    ends = np.cumsum([len(frame.boxes) for frame in frames])
    for frame, own in zip(frames, np.split(values, ends), strict=False):
        setattr(frame, name, own)
