import time
from typing import Any

import numpy as np
import torch
from torch import Tensor

from mmvitpose.errors import InputError
from mmvitpose.models.backbones import DetectionViT
from mmvitpose.models.maskvd.canvas import REGION, box_scale, pad, resized
from mmvitpose.models.maskvd.detectors import PixelDetector, TokenDetector
from mmvitpose.models.maskvd.masks import Changes, strongest
from mmvitpose.structures import Cost, Detections


class Stream:
    """All that a `MaskVD` in eval mode remembers of one video. Its weights must not change."""

    def __init__(self, model: Any) -> None:
        if not model.classes:
            raise InputError("The model has no classes. Load a checkpoint, or set `model.classes`.")
        if model.lacks_prior:
            raise InputError(
                "The static mask needs a prior from training boxes, and these weights have none "
                "for this canvas. Train them here, or set `model.mask.kind=dynamic`."
            )
        self.model = model
        self._frame_shape: tuple[int, ...] = ()
        self._position: tuple[Any, int] | None = None
        self._age = 0  # frames since the start or the last reset

    def reset(self) -> None:
        """The next frame is computed whole, and starts a period."""
        self._age = 0

    @torch.inference_mode()
    def __call__(
        self,
        frame: Tensor,
        position: tuple[Any, int] | None = None,
        kept: np.ndarray | None = None,
    ) -> Detections:
        """Detect in 8-bit BGR pixels (H, W, 3).

        A new size resets the stream, and so does a `position` (video, frame number) that does not
        follow the last. Between whole frames, `kept` (rows, columns) takes the masks' place.
        """
        start, model = time.perf_counter(), self.model
        if frame.shape != self._frame_shape:
            self._prepare(frame.shape)
        if position and (position[0], position[1] - 1) != self._position:
            self.reset()
        self._position, age, self._age = position, self._age, 0  # an error leaves it reset
        image = pad(model.data_preprocessor.normalise(resized(frame, self._shape)), self._padded)
        if self._changes:
            self._changes.look(image)
        masks = (
            {} if not age % model.period else self._masks() if kept is None else dict(given=kept)
        )
        kept = np.any(list(masks.values()), 0) if masks else None
        if self._changes:
            self._changes.remember(kept)
        found = self._detector(image, kept, self._shape)
        boxes, scores, labels = (
            own.cpu().numpy() for own in (found.bboxes, found.scores, found.labels)
        )
        self._confident, self._age = boxes[scores > model.mask.min_score], age + 1

        scale = box_scale(self._shape, frame.shape)
        cost = self._cost(kept, time.perf_counter() - start)
        return Detections(boxes * scale, scores, labels, masks, tuple(REGION * scale[1::-1]), cost)

    def _prepare(self, frame_shape: tuple[int, ...]) -> None:
        model = self.model
        self._shape = model.canvas.fitted(frame_shape[:2])
        self._padded = model.canvas.padded(self._shape)
        self._grid = rows, columns = self._padded[0] // REGION, self._padded[1] // REGION
        self._inside = np.zeros(self._grid, bool)
        self._inside[: -(-self._shape[0] // REGION), : -(-self._shape[1] // REGION)] = True
        self._static = model.mask.static(model.prior.cpu().numpy())[:rows, :columns] & self._inside
        watches = model.mask.change is not None and model.period > 1
        self._changes = Changes(model.data_preprocessor.gain) if watches else None
        kind = TokenDetector if isinstance(model.backbone, DetectionViT) else PixelDetector
        self._detector = kind(model, self._grid)
        self._frame_shape = frame_shape
        self.reset()

    def _masks(self) -> dict[str, np.ndarray]:
        options = self.model.mask
        if options.kind != "static" and not len(self._confident) and not self._changes:
            return {}  # nothing says where to look
        dynamic = options.dynamic(self._confident, self._grid) & self._inside
        masks = dict(static=self._static, dynamic=dynamic)
        if self._changes:
            scores = self._changes.scores()
            scores[(scores <= options.change) | self._static | dynamic] = 0
            masks["changed"] = strongest(scores, int(options.change_keep * scores.size))
        return masks

    def _cost(self, kept: np.ndarray | None, seconds: float) -> Cost:
        kept, detector = np.ones(self._grid, bool) if kept is None else kept, self._detector
        rates = float(kept.mean()), float(kept[self._inside].mean())
        cache = sum(own.nbytes for own in detector.tensors()) * (self.model.period > 1)
        return Cost(*rates, detector.backbone_macs, detector.macs, cache, seconds)
