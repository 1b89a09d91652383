"""Which finder serves a task, and which of its boxes are kept."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from mmvitpose.config.tree import as_list
from mmvitpose.engine.precision import Precision
from mmvitpose.engine.trained_models import init_model
from mmvitpose.errors import InputError, first_few, suggestion
from mmvitpose.inference.finders.base import OTHER_SOURCES, Finder, WholeFrame
from mmvitpose.inference.finders.files import BoxFile, open_box_file
from mmvitpose.inference.finders.hub_detector import (
    DEFAULT_DETECTOR,
    HubDetector,
    hub_detector_folder,
    require_hub_extra,
)
from mmvitpose.inference.finders.mmdet_detector import MMDetDetector, mmdet_config
from mmvitpose.inference.prediction import Prediction
from mmvitpose.inference.tasks import DetectionTask
from mmvitpose.inference.tracking import WEAK_SHARE

DETECTOR_MIN_SCORE = 0.5
_COCO_IDS = sorted({*range(1, 91)} - {12, 26, 29, 30, 45, 66, 68, 69, 71, 83})
_PEOPLE = {"person", "pedestrian", "people", "human", "person_sitting", "cyclist"}


@dataclass(frozen=True)
class BoxOptions:
    """`Predictor`'s of the same names."""

    boxes: str | Path | None
    detector: Any
    detector_config: str | Path | None
    detector_options: Mapping[str, Any] | None
    classes: Sequence[str] | None
    min_score: float | None

    def __post_init__(self) -> None:
        if not isinstance(self.boxes, str | Path | None):
            raise InputError('`boxes` is "whole" or a file. Give coordinates with their photo.')
        if self.min_score is not None and not 0 <= self.min_score <= 1:
            raise InputError(f"`min_score` is from 0 to 1, not {self.min_score}.")
        if self.boxes and self.detector is not None:
            raise InputError("Boxes come from `--boxes` or from `--detector`, not from both.")
        if self.detector is None and (self.detector_config or self.detector_options):
            raise InputError("`--detector-config` and `--detector-options` need a `--detector`.")


class BoxSource:
    def __init__(self, options: BoxOptions, task: Any, device: torch.device) -> None:
        self.finder = finder = _finder(options, task, device)
        self.classes = _chosen_classes(finder.classes, options.classes, task)
        default = -np.inf if isinstance(finder, BoxFile) else DETECTOR_MIN_SCORE
        self.min_score = default if options.min_score is None else options.min_score

    def __call__(self, frames: Sequence[Prediction]) -> None:
        self.finder(frames)
        for frame in (own for own in frames if not own.error):
            least = self.min_score * (1 if frame.frame is None else WEAK_SHARE)
            first, last = frame.boxes[:, :2], frame.boxes[:, 2:]
            shows_something = (last > first) & (last > 0) & (first < frame.image.shape[1::-1])
            is_wanted = (frame.scores >= least) & np.isin(frame.labels, self.classes)
            frame.keep(is_wanted & shows_something.all(1))

    def category_ids(self) -> dict[str, Any]:
        """The finder's own, else COCO's for its 80 classes, else counted from 1."""
        known = self.finder.classes
        ids = _COCO_IDS if (len(known), known[:1]) == (80, ["person"]) else count(1)
        numbers = getattr(self.finder, "category_ids", None) or dict(zip(known, ids, strict=False))
        return {name: numbers[name] for name in self.classes}


def _finder(options: BoxOptions, task: Any, device: torch.device) -> Finder:
    if not task.takes_boxes:
        return task
    if options.detector is not None:
        settings = options.detector_config, options.detector_options
        return _detector(options.detector, device, task.precision, *settings)
    if options.boxes and options.boxes != "whole":
        return open_box_file(options.boxes)
    if options.boxes or task.sees_whole_frames:
        return WholeFrame()
    if not task.is_for_people:
        raise InputError(f"This model needs a box around each subject. {OTHER_SOURCES}")
    require_hub_extra()
    try:
        return _detector(DEFAULT_DETECTOR, device, task.precision)
    except InputError as error:
        raise InputError(f"{error} {OTHER_SOURCES}") from error


def _detector(
    source: Any,
    device: torch.device,
    precision: Precision,
    config: str | Path | None = None,
    options: Mapping[str, Any] | None = None,
) -> Finder:
    if not isinstance(source, nn.Module):
        if config and (stock := mmdet_config(config)):
            return MMDetDetector(source, stock, options, device)
        if not config and (folder := hub_detector_folder(source)):
            if options:
                raise InputError(f"{source} has no config of ours, so takes no options.")
            return HubDetector(folder, device, precision)
        source = init_model(config, source, device, options, config_option="--detector-config")
    if getattr(source, "task", None) != "detection":
        raise InputError(f"`--detector` needs a detector, and this is a {type(source).__name__}.")
    return DetectionTask(source, device, precision, 1)


def _chosen_classes(known: Sequence[str], asked: Sequence[str] | None, task: Any) -> list[str]:
    wanted = {name.casefold() for name in as_list(asked)}
    for name in wanted - {own.casefold() for own in known}:
        hint = suggestion(name, known)
        raise InputError(f"The boxes have no class `{name}`, only {first_few(known, 8)}.{hint}")
    if not wanted and (len(known) < 2 or not task.takes_boxes):
        return list(known)
    wanted = wanted or ({*_PEOPLE, "object"} if task.is_for_people else set())
    if not (names := [name for name in known if name.casefold() in wanted]):
        raise InputError(
            f"The boxes have several classes ({first_few(known, 8)}). Name those that the model "
            "is for with `--classes`."
        )
    return names
