from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from mmvitpose.errors import InputError, first_few, suggestion
from mmvitpose.inference.crops import whole_image
from mmvitpose.inference.prediction import Prediction

OTHER_SOURCES = (
    "Boxes can come from a file (`--boxes FILE`), the whole frame (`--boxes whole`), or one of "
    "our or mmdet's detectors (`--detector`)."
)
_PEOPLE = {"person", "pedestrian", "people", "human", "person_sitting", "cyclist"}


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


def chosen_classes(
    known: Sequence[str], asked: Sequence[str] | None, for_people: bool | None
) -> list[str]:
    """Which of a finder's classes to keep. `for_people` is None if no model takes the boxes."""
    folded = {name.casefold() for name in asked or ()}
    for name in folded - {own.casefold() for own in known}:
        hint = suggestion(name, known)
        raise InputError(f"The boxes have no class `{name}`, only {first_few(known, 8)}.{hint}")
    if not asked and (for_people is None or len(known) < 2):
        return list(known)
    wanted = folded or (_PEOPLE if for_people else set())
    if not (names := [name for name in known if name.casefold() in wanted]):
        raise InputError(
            f"The boxes have several classes ({first_few(known, 8)}). Name those that the model "
            "is for with `--classes`."
        )
    return names
