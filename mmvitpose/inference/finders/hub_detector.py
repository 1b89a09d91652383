"""Any detector that transformers loads."""

import json
from collections.abc import Sequence
from importlib.util import find_spec
from itertools import groupby, islice
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from mmvitpose.checkpoints.sources import HUB_WEIGHTS, locate
from mmvitpose.datasets.transforms import to_planes
from mmvitpose.engine.precision import Precision
from mmvitpose.errors import InputError, first_few
from mmvitpose.inference.finders.base import OTHER_SOURCES, set_boxes
from mmvitpose.inference.prediction import Prediction

DEFAULT_DETECTOR = "hf://facebook/detr-resnet-50"


def hub_detector_folder(source: str | Path) -> Path | None:
    weights = locate(source)
    try:
        kinds = json.loads(weights.with_name("config.json").read_bytes())["architectures"]
    except (OSError, ValueError, LookupError, TypeError):
        return None
    return (
        weights.parent if weights.name in HUB_WEIGHTS and "ObjectDetection" in str(kinds) else None
    )


class HubDetector:
    def __init__(self, folder: Path, device: torch.device, precision: Precision) -> None:
        require_hub_extra()
        from transformers import AutoImageProcessor, AutoModelForObjectDetection, logging

        logging.set_verbosity_error()
        logging.disable_progress_bar()
        try:
            self.processor = AutoImageProcessor.from_pretrained(folder, trust_remote_code=False)
            model, report = AutoModelForObjectDetection.from_pretrained(
                folder, trust_remote_code=False, output_loading_info=True
            )
        except Exception as error:  # each of its many models fails in its own way
            raise InputError(f"transformers cannot load {folder}: {error}") from error
        if missing := sorted(report["missing_keys"]):
            raise InputError(f"{folder} lacks weights: {first_few(missing)}.")
        self.model, self.precision = model.to(device).eval(), precision
        for layer in model.modules():
            if isinstance(layer, nn.Linear) and layer.out_features == 4:
                _keep_float32(layer, device.type)
        self.classes = [name for _, name in sorted(model.config.id2label.items())]
        if self.classes[:2] == ["N/A", "person"]:  # DETR's labels are COCO's ids
            self.category_ids = {name: number for number, name in enumerate(self.classes)}
        self._batch_size = 8 if device.type == "cuda" else 1

    @torch.no_grad()
    def __call__(self, frames: Sequence[Prediction]) -> None:
        for shape, alike in groupby(frames, lambda frame: frame.image.shape[:2]):
            while some := list(islice(alike, self._batch_size)):
                images = [to_planes(frame.image).flip(0) for frame in some]
                inputs = self.processor(
                    images, return_tensors="pt", input_data_format="channels_first"
                ).to(self.model.device)
                with self.precision.autocast():
                    outputs = self.model(**inputs)
                outputs.logits, outputs.pred_boxes = (
                    outputs.logits.float(),
                    outputs.pred_boxes.float(),
                )
                found = self.processor.post_process_object_detection(
                    outputs, 0, [shape] * len(some)
                )
                for frame, own in zip(some, found, strict=True):
                    boxes, scores, labels = (
                        own[k].cpu().numpy() for k in ("boxes", "scores", "labels")
                    )
                    boxes = boxes.clip(0, shape[::-1] * 2)
                    set_boxes(frame, boxes, scores, np.array(self.classes)[labels])


def require_hub_extra() -> None:
    if not all(map(find_spec, ("transformers", "timm"))):
        raise InputError(
            "A detector from the hub needs an extra: `pip install 'mmvitpose[hub]'`, or in a clone "
            f"`pip install '.[hub]'`. {OTHER_SOURCES}"
        )


def _keep_float32(layer: nn.Linear, device_type: str) -> None:
    """In bf16, a box's corner could lie in only 256 places across the image."""

    def forward(values: Tensor) -> Tensor:
        with torch.autocast(device_type, enabled=False):
            return nn.Linear.forward(layer, values.float())

    layer.forward = forward  # type: ignore[method-assign, assignment]
