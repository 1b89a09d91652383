from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from mmengine.device import get_device
from numpy.typing import ArrayLike
from torch import nn

from mmvitpose.datasets.video_files import VIDEO_SUFFIXES
from mmvitpose.engine.hardware import reuse_freed_memory
from mmvitpose.engine.precision import Precision
from mmvitpose.engine.trained_models import init_model, without_flip_test
from mmvitpose.errors import InputError
from mmvitpose.inference.crops import Photo, as_pixels, checked_boxes
from mmvitpose.inference.finders.base import set_boxes
from mmvitpose.inference.finders.choice import BoxOptions, BoxSource
from mmvitpose.inference.inputs import Inputs, Source, find_sources
from mmvitpose.inference.prediction import Prediction
from mmvitpose.inference.saving import ResultFolder, Summary
from mmvitpose.inference.smoothing import Smoother
from mmvitpose.inference.tasks import PoseTask, ReIDTask, Task, task_for
from mmvitpose.inference.tracking import Tracker
from mmvitpose.visualization.instances import draw_instances

Model = str | Path | nn.Module
Options = Mapping[str, Any] | None

_PIXELS_AT_ONCE = 2**25  # of the frames that are worked on together


class Follower(NamedTuple):
    """What a stream remembers of one video."""

    track: Tracker
    smooth: Smoother


Followed = dict[int | None, Follower]


class Predictor:
    """Runs any task's model on photos and videos. docs/predict.md has the options.

    A model is a checkpoint, an exported file, or what `init_model` returned. Arrays are 8-bit BGR,
    as OpenCV has them.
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
        own = _device_of(checkpoint) if isinstance(checkpoint, nn.Module) else get_device()
        self.device = torch.device(device or own)
        if self.device.type == "cuda" and not torch.cuda.is_available():
            raise InputError("PyTorch finds no GPU. Leave `device` out.")
        self.precision = Precision.choose(precision, self.device.type)
        if batch_size is not None and batch_size < 1:
            raise InputError(f"`batch_size` must be above 0, not {batch_size}.")
        reuse_freed_memory(sparingly=True)
        on_cpu = self.device.type == "cpu"
        self.batch_size = batch_size or (max(8, torch.get_num_threads()) if on_cpu else 64)
        self._options = BoxOptions(
            boxes, detector, detector_config, detector_options, classes, min_score
        )
        self._smooth = smooth

        self.task = task = self._open(checkpoint, config, "--config", cfg_options, dataset)
        if not flip:
            without_flip_test(task.model)
        unfit = {
            "--boxes": boxes and not task.takes_boxes,
            "--detector": detector is not None and not task.takes_boxes,
            "--classes": classes and not task.has_boxes,
            "--min-score": min_score is not None and not task.has_boxes,
            "--reid": reid is not None and (isinstance(task, ReIDTask) or not task.has_boxes),
            "--smooth": smooth and not isinstance(task, PoseTask),
        }
        for option in filter(unfit.get, unfit):
            raise InputError(f"A model for {task.name} has no use for `{option}`.")
        looks = task if reid is None else self._open(reid, reid_config, "--reid-config")
        self._reid = looks if isinstance(looks, ReIDTask) else None
        if reid is not None and not self._reid:
            raise InputError(f"`--reid` needs a re-identification model, not one for {looks.name}.")

    def _open(self, model: Model, config: Any, option: str, *options: Any) -> Task:
        if not isinstance(model, nn.Module):
            model = init_model(config, model, self.device, *options, config_option=option)
        return task_for(model, self.device, self.precision, self.batch_size)

    @cached_property
    def _boxes(self) -> BoxSource:
        """Opened at its first use, so that a caller who gives boxes fetches no detector."""
        return BoxSource(self._options, self.task, self.device)

    def __call__(self, image: Photo, boxes: ArrayLike | None = None) -> Prediction:
        """For one photo. `boxes` (N, 4), as left, top, right and bottom, replace a detector's."""
        name = str(image) if isinstance(image, str | Path) else "The image"
        if name.lower().endswith(VIDEO_SUFFIXES):
            raise InputError(f"{name} is a video. Give it to `stream` or `save`.")
        frame = Prediction(name, as_pixels(image))
        if boxes is not None:
            if not self.task.takes_boxes:
                raise InputError(f"A model for {self.task.name} takes no boxes.")
            set_boxes(frame, checked_boxes(boxes, frame.image))
        self._predict([frame], {})
        if frame.error:
            raise InputError(frame.error)
        return frame

    def stream(
        self, inputs: Inputs, fps: float | None = None, strict: bool = True
    ) -> Iterator[Prediction]:
        """For each photo and frame of files, folders and arrays, in order.

        With `fps`, a folder's photos are one video, as are listed photos or arrays. A failure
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
        sources = list(find_sources(inputs, fps))
        folder.check(sources, self._options.boxes, force)
        with folder.writing(sources, self.describe()) as write:
            for batch in self._batches(sources):
                write(batch)
        return folder.summary

    def _batches(self, sources: Iterable[Source]) -> Iterator[list[tuple[Source, Prediction]]]:
        """The next batch is decoded while the models work on this one."""
        batches, failed, followed = _group(sources, self.batch_size), None, Followed()
        with ThreadPoolExecutor(1) as reader:
            coming = reader.submit(next, batches, None)
            while batch := coming.result():
                coming = reader.submit(next, batches, None)
                self._predict([frame for source, frame in batch if source is not failed], followed)
                kept = []
                for source, frame in batch:  # a video ends at its first failure
                    if source is not failed:
                        kept.append((source, frame))
                        failed = source if frame.error else failed
                yield kept

    def _predict(self, frames: list[Prediction], followed: Followed) -> None:
        if self.task.has_boxes and (unknown := [own for own in _good(frames) if own.boxes is None]):
            self._boxes(unknown)
        frames = _good(frames)
        if self._reid:
            self._reid(frames)
        in_videos = [frame for frame in frames if frame.frame is not None and self.task.has_boxes]
        for frame in in_videos:
            if frame.video not in followed:
                followed[frame.video] = Follower(Tracker(self._boxes.min_score), Smoother())
            followed[frame.video].track(frame)
        if self.task is not self._reid and not self.task.finds_boxes:
            self.task(frames)
        for frame in in_videos * self._smooth:
            followed[frame.video].smooth(frame)
        for ended in list(followed)[:-1]:
            del followed[ended]

    def draw(self, found: Prediction) -> np.ndarray:
        """A BGR picture of a prediction."""
        picture = np.array(found.image, order="C")
        if found.boxes is not None:
            draw_instances(picture, found.boxes, found.labels, found.scores, found.track_ids)
        return self.task.draw(picture, found)

    def describe(self) -> dict[str, Any]:
        """The task, and the names that its results refer to."""
        facts = dict(task=self.task.name, **self.task.describe())
        facts |= self._reid.describe() if self._reid else {}
        return facts | (dict(categories=self._boxes.category_ids()) if self.task.has_boxes else {})


def _device_of(model: Any) -> torch.device:
    return model.data_preprocessor.device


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
