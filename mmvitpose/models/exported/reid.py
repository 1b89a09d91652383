from typing import Any, ClassVar

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from mmvitpose.checkpoints.onnx_files import OnnxFile
from mmvitpose.models.exported.base import Exported, Graph
from mmvitpose.models.reid import ReID
from mmvitpose.models.reid.cameras import CameraEmbedding


class ReIDGraph(Graph):
    inputs: tuple[str, ...] = ("images", "cameras")
    outputs = ("embeddings",)
    defaults: ClassVar = dict(cameras=np.array([-1]))

    def __init__(self, model: Any, size: tuple[int, int]) -> None:
        super().__init__(model, size)
        self.inputs = self.inputs[: 2 if model.cameras.names else 1]

    def forward(self, images: Tensor, cameras: Tensor | None = None) -> Tensor:
        if cameras is not None:  # one may stand for the whole batch
            cameras = cameras[torch.arange(images.shape[0]).clamp(max=cameras.shape[0] - 1)]
        return F.normalize(self.model.embeddings(self.normalise(images), cameras))

    def example(self) -> tuple[Tensor, ...]:
        return (*super().example(), torch.tensor([0, -1, 0]))[: len(self.inputs)]

    def settings(self) -> dict[str, Any]:
        return dict(cameras=self.model.cameras.names, embedding_width=self.model.embedding_width)


class ExportedReID(Exported, ReID):
    graph = ReIDGraph

    def __init__(self, file: OnnxFile) -> None:
        super().__init__(file)
        self.cameras = CameraEmbedding(self.settings["cameras"], width=1, factor=1)  # for its names
        self.embedding_width = self.settings["embedding_width"]

    def embeddings(self, images: Tensor, cameras: Any = None) -> Tensor:
        known = cameras and self.cameras.names
        rows = dict(cameras=self.cameras.rows(cameras).numpy()) if known else {}
        return torch.from_numpy(self.run(images, "embeddings", **rows)[0])
