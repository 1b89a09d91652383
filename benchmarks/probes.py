"""What a timed run imports, ours or mmpose's: a stopwatch, and a model that costs nothing."""

import json
import time
from pathlib import Path
from typing import Any

import torch
from mmengine.hooks import Hook
from mmpose.registry import HOOKS, MODELS
from torch import Tensor, nn

from mmvitpose.evaluation.detection import peak_memory
from mmvitpose.models import UDPCodec


def now() -> float:
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return time.time()


@HOOKS.register_module()
class Stopwatch(Hook):
    """Time the last epoch from the end of its `warm_up` steps, to its end and to the metrics."""

    priority = "HIGHEST"

    def __init__(self, out: str, warm_up: int) -> None:
        self.out = Path(out)
        self.warm_up = warm_up
        self.record: dict[str, Any] = {"people": 0}

    def _before_iter(self, runner: Any, batch_idx: int, **_: Any) -> None:
        self.record.setdefault("first_step", time.time())

    def _after_iter(
        self, runner: Any, batch_idx: int, data_batch: Any, mode: str, **_: Any
    ) -> None:
        if batch_idx + 1 == self.warm_up:
            self.record.update(start=now(), people=0)
        elif batch_idx >= self.warm_up:
            self.record["people"] += len(data_batch["inputs"])
        if batch_idx + 1 == len(getattr(runner, f"{mode}_dataloader")):
            self.record["stop"] = self.record["scored"] = now()

    def after_test_epoch(self, runner: Any, metrics: dict[str, float]) -> None:
        self.record.update(scored=now(), ap=float(metrics.get("coco/AP", 0)))

    def after_run(self, runner: Any) -> None:
        self.out.write_text(json.dumps(self.record | {"memory": peak_memory()}))


@MODELS.register_module()
class FreeBackbone(nn.Module):
    """Returns fixed heatmaps, so that a run times everything but the model."""

    maps: Tensor

    def __init__(self) -> None:
        super().__init__()
        keypoints = 0.2 + 0.6 * torch.rand(1, 17, 2, generator=torch.Generator().manual_seed(0))
        maps, _ = UDPCodec().encode(keypoints, torch.ones(1, 17), (64, 48))
        self.register_buffer("maps", maps, persistent=False)
        self.gain = nn.Parameter(torch.tensor([0.9]))

    def forward(self, images: Tensor) -> tuple[Tensor]:
        return ((self.maps * self.gain).expand(len(images), -1, -1, -1),)
