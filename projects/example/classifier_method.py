"""A whole new method in one file: it names an image's class, from a folder for each class.

Its model, dataset, last transform and metric are registered, and its task serves `predict`.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2
import torch
import torch.nn.functional as F
from mmengine.evaluator import BaseMetric
from mmengine.model import BaseModel
from torch import Tensor, nn

from mmvitpose import Prediction
from mmvitpose.datasets import ImageFolder
from mmvitpose.datasets.transforms import to_planes
from mmvitpose.inference.crops import build_pipeline
from mmvitpose.inference.tasks import Task
from mmvitpose.models import BatchPreprocessor
from mmvitpose.registry import DATASETS, METRICS, MODELS, TRANSFORMS


@DATASETS.register_module()
class ClassFolders(ImageFolder):
    def load_data_list(self) -> list[dict[str, Any]]:
        return [
            dict(own, label=self.metainfo["classes"].index(Path(own["img_path"]).parent.name))
            for own in super().load_data_list()
        ]


@TRANSFORMS.register_module()
class PackLabelled:
    def __init__(self, size: int) -> None:
        self.size = size

    def __call__(self, results: dict[str, Any]) -> dict[str, Any]:
        image = to_planes(cv2.resize(results["img"], (self.size, self.size)))
        return dict(inputs=image, data_samples=torch.tensor(results.get("label", -1)))


@MODELS.register_module()
class Classifier(BaseModel):
    task = "classification"

    def __init__(self, backbone: dict[str, Any], num_classes: int) -> None:
        super().__init__(BatchPreprocessor())
        self.backbone = MODELS.build(backbone)
        self.classify = nn.Linear(self.backbone.width, num_classes)

    def forward(self, inputs: Tensor, data_samples: Any = None, mode: str = "tensor") -> Any:
        logits = self.classify(self.backbone(inputs)[0].mean((2, 3)))
        if mode == "loss":
            return dict(loss=F.cross_entropy(logits, data_samples))
        if mode == "predict":
            pairs = zip(logits.argmax(1).tolist(), data_samples.tolist(), strict=True)
            return [dict(found=found, label=label) for found, label in pairs]
        return logits


@METRICS.register_module()
class ClassAccuracy(BaseMetric):
    default_prefix = "class"

    def process(self, data_batch: Any, data_samples: Sequence[dict]) -> None:
        self.results += [own["found"] == own["label"] for own in data_samples]

    def compute_metrics(self, results: list[bool]) -> dict[str, float]:
        return dict(accuracy=sum(results) / len(results))


class ClassificationTask(Task):
    name = "classification"

    def __call__(self, frames: Sequence[Prediction]) -> None:
        samples = map(build_pipeline(self.model), (dict(img=frame.image) for frame in frames))
        results = [own for batch in self.run(samples) for own in batch]
        for frame, own in zip(frames, results, strict=True):
            frame.extra["class"] = self.model.dataset_meta["classes"][own["found"]]
