from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any

import torch
from torch import Tensor

from mmvitpose.checkpoints.onnx_files import OnnxFile
from mmvitpose.classes import check_same_meaning
from mmvitpose.errors import InputError
from mmvitpose.models.exported.base import Exported, Graph
from mmvitpose.models.segmenter import Segmenter
from mmvitpose.models.segmenter.views import Testing


class SegmenterGraph(Graph):
    outputs = ("classes", "scores")
    any_size = True

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        scores = self.model.scores(self.normalise(images))
        return self.model.logits(scores, *images.shape[1:3]).argmax(1).byte(), scores

    def example(self) -> tuple[Tensor, ...]:
        """Of a size that needs both padding and other positions, so that the graph has them."""
        height, width = self.size
        return (torch.zeros(2, height + 17, width + 35, 3, dtype=torch.uint8),)

    def settings(self) -> dict[str, Any]:
        model = self.model
        return dict(classes=model.classes, stride=model.stride, testing=asdict(model.testing))


class ExportedSegmenter(Exported, Segmenter):
    graph = SegmenterGraph

    def __init__(self, file: OnnxFile) -> None:
        super().__init__(file)
        self.classes, self.stride = self.settings["classes"], self.settings["stride"]
        self.testing = Testing(**self.settings["testing"])

    def describe(self) -> str:
        return f"{super().describe()}, tested in {self.testing.describe()}"

    def check_config(self, model: Mapping[str, Any]) -> None:
        try:
            self.testing = replace(self.testing, **model.get("test_cfg") or {})
        except TypeError as error:
            raise InputError(f"`model.test_cfg` is not a Segmenter's: {error}") from error

    def check_dataset(self, metainfo: dict[str, Any]) -> None:
        super().check_dataset(metainfo)
        check_same_meaning(metainfo, self.dataset_meta, self.file.source)

    def scores(self, images: Tensor) -> Tensor:
        return torch.from_numpy(self.run(images, "scores")[0]).to(images.device)
