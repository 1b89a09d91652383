from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import torch
from mmengine.model import BaseModel
from torch import Tensor, nn

from mmvitpose.checkpoints.onnx_files import OnnxFile, meta_from_json
from mmvitpose.errors import InputError
from mmvitpose.models.preprocessor import BatchPreprocessor


class Graph(nn.Module):
    """What is traced: from 8-bit RGB `images` (B, H, W, 3) to a task's answers."""

    inputs: tuple[str, ...] = ("images",)
    outputs: tuple[str, ...]
    any_size = False  # of the images
    defaults: ClassVar[Mapping[str, np.ndarray]] = {}  # for inputs that may be left out

    def __init__(self, model: Any, size: tuple[int, int]) -> None:
        super().__init__()
        self.model = model
        self.size = size  # (height, width)

    def normalise(self, images: Tensor) -> Tensor:
        preprocessor, planes = self.model.data_preprocessor, images.permute(0, 3, 1, 2).float()
        planes = planes if preprocessor.bgr_to_rgb else planes.flip(1)
        return planes * preprocessor.gain + preprocessor.offset

    def example(self) -> tuple[Tensor, ...]:
        return (torch.zeros(2, *self.size, 3, dtype=torch.uint8),)

    def settings(self) -> dict[str, Any]:
        """What the task's `Exported` needs to know, as plain data."""
        return {}


class Exported(BaseModel):
    """Stands in for the model of its `task` wherever that only predicts."""

    task: str
    graph: type[Graph]

    def __init__(self, file: OnnxFile) -> None:
        # The graph normalises. A subclass has no layers, whatever else it inherits from.
        BaseModel.__init__(self, BatchPreprocessor(mean=[0] * 3, std=[1] * 3))
        self.file = file
        self.settings, self.steps = file.metadata["settings"], file.metadata["steps"]
        self.dataset_meta = meta_from_json(file.metadata)

    @classmethod
    def kinds(cls) -> dict[str, type["Exported"]]:
        return {kind.task: kind for kind in cls.__subclasses__()}

    def describe(self) -> str:
        precision = self.file.metadata["precision"]
        return f"{self.file.source}, in {precision}, on ONNX Runtime ({self.file.provider})"

    def check_config(self, model: Mapping[str, Any]) -> None:
        """Follow, or else refuse, the settings of a test's `model`."""

    def run(self, images: Tensor, *outputs: str, **inputs: np.ndarray) -> list[np.ndarray]:
        """For RGB values (B, 3, H, W) from 0 to 255."""
        pixels = images.round().byte().permute(0, 2, 3, 1).contiguous().cpu().numpy()
        return self.file.run(outputs, dict(inputs, images=pixels))

    def forward(self, inputs: Any, data_samples: Any = None, mode: str = "tensor") -> Any:
        if mode != "predict":
            raise InputError(f"{self.file.source} only predicts. Use its checkpoint.")
        return self.predict_batch(inputs, data_samples)


def open_exported(
    source: str | Path, device_type: str, config: Mapping[str, Any] | None = None
) -> Exported:
    file = OnnxFile(source, device_type)
    try:
        model = Exported.kinds()[file.metadata["task"]](file)
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise InputError(f"The metadata of {source} is damaged: {error!r}.") from error
    if config:
        model.check_config(config)
    return model
