from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmengine.device import get_device
from numpy.typing import ArrayLike
from torch import nn

from mmvitpose.engine.precision import Precision
from mmvitpose.engine.trained_models import init_model, without_flip_test
from mmvitpose.errors import InputError
from mmvitpose.inference.crops import Photo, as_pixels, checked_boxes
from mmvitpose.inference.finders.base import (
    OTHER_SOURCES,
    Finder,
    WholeFrame,
    chosen_classes,
    set_boxes,
)
from mmvitpose.inference.finders.detectors import open_detector
from mmvitpose.inference.finders.files import BoxFile, open_box_file
from mmvitpose.inference.finders.hub_detector import DEFAULT_DETECTOR, require_hub_extra
from mmvitpose.inference.inputs import Inputs, Source, find_sources
from mmvitpose.inference.prediction import Prediction
from mmvitpose.inference.saving import ResultFolder, Summary
from mmvitpose.inference.smoothing import Smoother
from mmvitpose.inference.tasks import DetectionTask, PoseTask, ReIDTask, Task, task_for
from mmvitpose.inference.tracking import WEAK_SHARE, Tracker
from mmvitpose.visualization.instances import draw_boxes

Model = str | Path | nn.Module
Options = Mapping[str, Any] | None

DETECTOR_MIN_SCORE = 0.5
_PIXELS_AT_ONCE = 2**25  # of the frames that are worked on together


class Predictor:
    """Runs any task's model on photos and videos. docs/predict.md has the options.

    A model is a checkpoint, an exported file, or what `init_model` returned. Arrays are 8-bit BGR,
    as OpenCV has them. One predictor works through one stream at a time.
    """

    def __init__(
        self,
        checkpoint: Model,
        config: str | Path | None = None,
        *,
        boxes: str | Path | None = None,
        detector: Model | None = None,
        detector_config: str | Path | None = None,
        detector_options: Options = None,
        classes: Sequence[str] | None = None,
        min_score: float | None = None,
        reid: Model | None = None,
        reid_config: str | Path | None = None,
        smooth: bool = False,
        flip: bool = True,
        batch_size: int | None = None,
        precision: str = "auto",
        device: str | torch.device | None = None,
        cfg_options: Options = None,
        dataset: str | None = None,
    ) -> None:
        self.device = torch.device(device or get_device())
        self.precision = Precision.choose(precision, self.device.type)
        if batch_size is not None and batch_size < 1:
            raise InputError(f"`batch_size` must be above 0, not {batch_size}.")
        on_cpu = self.device.type == "cpu"
        self.batch_size = batch_size or (max(8, torch.get_num_threads()) if on_cpu else 64)
        self._box_source, self._detector = boxes, (detector, detector_config, detector_options)
        self._asked_classes = [classes] if isinstance(classes, str) else classes
        self._min_score, self._smooth = min_score, smooth

        self.task = self._open(checkpoint, config, cfg_options, dataset, flip=flip)
        self._reid = self.task if isinstance(self.task, ReIDTask) else None
        self._check_options(reid is not None)
        if reid is not None:
            if not isinstance(
                task := self._open(reid, reid_config, option="--reid-config"), ReIDTask
            ):
                raise InputError(
                    f"`--reid` needs a re-identification model, not one for {task.name}."
                )
            self._reid = task

    def _open(
        self, model: Model, config: Any, *options: Any, flip: bool = True, option: str = "--config"
    ) -> Task:
        if not isinstance(model, nn.Module):
            model = init_model(config, model, self.device, *options, config_option=option)
        task = task_for(model, self.precision, self.batch_size)
        if not flip:
            without_flip_test(task.model)
        return task

    def _check_options(self, has_reid: bool) -> None:
        detector, *settings = self._detector
        takes_boxes = self.task.has_boxes and not isinstance(self.task, DetectionTask)
        unfit = {
            "--boxes": self._box_source and not takes_boxes,
            "--detector": detector is not None and not takes_boxes,
            "--classes": self._asked_classes and not self.task.has_boxes,
            "--min-score": self._min_score is not None and not self.task.has_boxes,
            "--reid": has_reid and (self._reid or not self.task.has_boxes),
            "--smooth": self._smooth and not isinstance(self.task, PoseTask),
        }
        for option in filter(unfit.get, unfit):
            raise InputError(f"A model for {self.task.name} has no use for `{option}`.")
        if self._box_source and detector is not None:
            raise InputError("Boxes come from `--boxes` or from `--detector`, not from both.")
        if detector is None and any(settings):
            raise InputError("`--detector-config` and `--detector-options` need a `--detector`.")

    # Where the boxes come from. A hub detector is fetched only once it is needed.

    @cached_property
    def finder(self) -> Finder | None:
        task: Any = self.task
        detector, config, options = self._detector
        if isinstance(task, DetectionTask) or not task.has_boxes:
            return task if task.has_boxes else None
        if self._box_source not in (None, "whole"):
            return open_box_file(self._box_source or "")
        if detector is None:
            if self._box_source or task.sees_whole_frames:
                return WholeFrame()
            if not task.is_for_people:
                raise InputError(f"This model needs a box around each subject. {OTHER_SOURCES}")
            require_hub_extra()
        source = DEFAULT_DETECTOR if detector is None else detector
        try:
            return open_detector(source, config, options, self.device, self.precision)
        except InputError as error:
            raise InputError(f"{error} {OTHER_SOURCES}" if detector is None else error) from error

    @cached_property
    def classes(self) -> list[str]:
        """Those of the finder that are kept."""
        known, for_people = (
            getattr(self.finder, "classes", []),
            getattr(self.task, "is_for_people", None),
        )
        return chosen_classes(known, self._asked_classes, for_people)

    @property
    def min_score(self) -> float:
        default = -np.inf if isinstance(self.finder, BoxFile) else DETECTOR_MIN_SCORE
        return default if self._min_score is None else self._min_score

    # Predicting

    def __call__(self, image: Photo, boxes: ArrayLike | None = None) -> Prediction:
        """For one photo. `boxes` (N, 4), as left, top, right and bottom, replace a detector's."""
        name = str(image) if isinstance(image, str | Path) else "The image"
        frame = Prediction(name, as_pixels(image))
        if boxes is not None:
            if isinstance(self.task, DetectionTask) or not self.task.has_boxes:
                raise InputError(f"A model for {self.task.name} takes no boxes.")
            set_boxes(frame, checked_boxes(boxes, frame.image))
        self._predict([frame])
        if frame.error:
            raise InputError(frame.error)
        return frame

    def stream(
        self, inputs: Inputs, fps: float | None = None, strict: bool = True
    ) -> Iterator[Prediction]:
        """For each photo and frame of files, folders and arrays, in order.

        With `fps`, each folder's photos are one video, and so are the arrays. An input that fails
        raises an error or, unless `strict`, gives a prediction with its `error` set.
        """
        for batch in self._batches(find_sources(inputs, fps)):
            for _, frame in batch:
                if frame.error and strict:
                    raise InputError(frame.error)
                yield frame

    def save(
        self,
        inputs: Inputs,
        out_dir: str | Path,
        formats: Sequence[str] = (),
        draw: bool = True,
        fps: float | None = None,
        force: bool = False,
    ) -> Summary:
        """Write the results as `mmvitpose predict` does, while the next frames are worked on."""
        folder = ResultFolder(Path(out_dir).expanduser(), formats, self.draw if draw else None)
        sources = list(find_sources(inputs, fps, leaving_out=folder.subfolders))
        folder.check(sources, self._box_source, force)
        with folder.writing(sources, self.describe()) as write:
            for batch in self._batches(sources):
                write(batch)
        return folder.summary

    def _batches(self, sources: Iterable[Source]) -> Iterator[list[tuple[Source, Prediction]]]:
        """The next batch is decoded while the models work on this one."""
        batches, failed = _group(sources, self.batch_size), None
        with ThreadPoolExecutor(1) as reader:
            coming = reader.submit(next, batches, None)
            while batch := coming.result():
                coming = reader.submit(next, batches, None)
                self._predict([frame for source, frame in batch if source is not failed])
                kept = []
                for source, frame in batch:  # a video ends at its first failure
                    if source is not failed:
                        kept.append((source, frame))
                        failed = source if frame.error else failed
                yield kept

    def _predict(self, frames: list[Prediction]) -> None:
        if (unknown := [own for own in _good(frames) if own.boxes is None]) and self.finder:
            self.finder(unknown)
            for frame in _good(unknown):
                self._choose_boxes(frame)
        frames = _good(frames)
        if self._reid:
            self._reid(frames)
        in_videos = [frame for frame in frames if frame.frame is not None and self.task.has_boxes]
        for frame in in_videos:
            if frame.starts_anew:
                self._tracker = Tracker(self.min_score)
            self._tracker(frame)
        if self.task is not self._reid and not isinstance(self.task, DetectionTask):
            self.task(frames)
        for frame in in_videos * self._smooth:
            if frame.starts_anew:
                self._smoother = Smoother()
            self._smoother(frame)

    def _choose_boxes(self, frame: Prediction) -> None:
        least = (
            self.min_score
            if frame.frame is None
            else min(self.min_score, WEAK_SHARE * self.min_score)
        )
        first, last = frame.boxes[:, :2], frame.boxes[:, 2:]
        shows_something = (last > first) & (last > 0) & (first < frame.image.shape[1::-1])
        is_wanted = (frame.scores >= least) & np.isin(frame.labels, self.classes)
        frame.keep(is_wanted & shows_something.all(1))

    # Showing

    def draw(self, found: Prediction) -> np.ndarray:
        """A BGR picture of a prediction."""
        picture = np.array(found.image, order="C")
        if found.boxes is not None and not isinstance(vars(self).get("finder"), WholeFrame):
            names = vars(self).get("classes", [])
            groups = [names.index(own) if own in names else 0 for own in found.labels]
            texts = [
                f"{label} " * (len(names) > 1)
                + f"{score:.2f}" * (score != 1 and found.frame is None)
                for label, score in zip(found.labels, found.scores.tolist(), strict=True)
            ]
            if found.track_ids is not None:
                groups = found.track_ids.tolist()
                texts = [f"{text}{number}" for text, number in zip(texts, groups, strict=True)]
            draw_boxes(picture, found.boxes, texts, groups)
        return self.task.draw(picture, found)

    def describe(self) -> dict[str, Any]:
        """The task, and the names that its results refer to."""
        facts = dict(task=self.task.name, **self.task.describe())
        facts |= self._reid.describe() if self._reid else {}
        if self.finder:
            numbers = {name: number for number, name in enumerate(self.finder.classes, start=1)}
            numbers = getattr(self.finder, "category_ids", numbers)
            facts["categories"] = {name: numbers[name] for name in self.classes}
        return facts


def _good(frames: list[Prediction]) -> list[Prediction]:
    return [frame for frame in frames if not frame.error]


def _group(sources: Iterable[Source], size: int) -> Iterator[list[tuple[Source, Prediction]]]:
    batch, pixels = [], 0
    for source in sources:
        for frame in source.frames():
            batch.append((source, frame))
            pixels += frame.image.size // 3
            if len(batch) == size or pixels >= _PIXELS_AT_ONCE:
                yield batch
                batch, pixels = [], 0
    yield batch
