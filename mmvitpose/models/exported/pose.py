from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

from mmvitpose.checkpoints.checks import check_keypoints
from mmvitpose.errors import InputError
from mmvitpose.models.exported.base import Exported, Graph
from mmvitpose.structures import PoseBatch, PosePredictions


class PoseGraph(Graph):
    outputs = ("keypoints", "scores")

    def __init__(self, model: Any, size: tuple[int, int]) -> None:
        if not getattr(model, "has_batched_head", False):
            raise InputError("Only our heads can be exported, without one of mmpose's `decoder`s.")
        super().__init__(model, size)

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        heatmaps = self.model.heatmaps(
            self.normalise(images), self.model.dataset_meta["flip_indices"]
        )
        keypoints, scores = self.model.head.locate(heatmaps)
        return keypoints * (torch.tensor(self.size[::-1]) - 1), scores

    def settings(self) -> dict[str, Any]:
        return dict(flip_test=bool(self.model.test_cfg.get("flip_test")))


class ExportedPose(Exported):
    task = "pose"
    graph = PoseGraph

    def describe(self) -> str:
        flip = "with" if self.settings["flip_test"] else "without"
        return f"{super().describe()}, {flip} the flip test"

    def check_config(self, model: Mapping[str, Any]) -> None:
        if self.settings["flip_test"] and not (model.get("test_cfg") or {}).get("flip_test", True):
            raise InputError(
                f"{self.file.source} has the flip test built in. Export it with `--no-flip`."
            )

    def check_dataset(self, metainfo: dict[str, Any]) -> None:
        if "num_keypoints" not in metainfo:
            raise InputError("The dataset has no keypoints, which a pose model needs.")
        check_keypoints(self.file.source, self.dataset_meta, metainfo, "Use its own config.")

    def predict_batch(self, inputs: Tensor, data_samples: Any) -> PosePredictions:
        if not isinstance(data_samples, PoseBatch):
            raise InputError("An exported model needs a pipeline that ends with PackCrop.")
        keypoints, scores = self.run(inputs, *self.graph.outputs)
        last = np.array(inputs.shape[:1:-1], np.float32) - 1
        return PosePredictions(data_samples, data_samples.in_photos(keypoints / last), scores)
