"""From a canvas and its kept regions to boxes, for each kind of backbone."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils.flop_counter import FlopCounterMode

from mmvitpose.models.maskvd.canvas import Shape, per_pixel
from mmvitpose.models.maskvd.encoders import PlainEncoder, WindowedEncoder
from mmvitpose.models.maskvd.local_heads import LocalHeads, proposal_macs, proposal_outputs


class TokenDetector:
    """`backbone_macs` and `macs` are the last frame's."""

    def __init__(self, model: Any, grid: Shape) -> None:
        kind = WindowedEncoder if model.backbone.attention.needs_grid else PlainEncoder
        self.encoder, self.heads = kind(model, grid), LocalHeads(model)

    def __call__(self, image: Tensor, kept: np.ndarray | None, shape: Shape) -> Any:
        changed = self.encoder(image, kept)
        found = self.heads(self.encoder.output.unflatten(0, self.encoder.grid), changed, shape)
        self.backbone_macs, self.macs = self.encoder.macs, self.encoder.macs + self.heads.macs
        return found

    def tensors(self) -> list[Tensor]:
        return self.encoder.tensors() + self.heads.tensors()


class PixelDetector:
    """A CNN sees the masked pixels, and runs whole. It is no faster for that."""

    def __init__(self, model: Any, grid: Shape) -> None:
        self.model = model
        self.seen = torch.empty(0)
        self.backbone_macs = self._neck_macs = 0

    def __call__(self, image: Tensor, kept: np.ndarray | None, shape: Shape) -> Any:
        model, rcnn = self.model, self.model.rcnn
        if kept is not None:
            fill: Any = self.seen if model.reuse.fill == "previous" else 0.0
            image = torch.where(per_pixel(kept, image), image, fill)
        if not self.backbone_macs:
            with FlopCounterMode(display=False) as counter:
                features = model.backbone(image[None])
                self.backbone_macs = counter.get_total_flops() // 2
                model.neck(features)
            self._neck_macs = counter.get_total_flops() // 2 - self.backbone_macs
        self.seen, maps = image, model.features(image[None])
        proposals = rcnn.propose([proposal_outputs(rcnn, own) for own in maps], shape)
        verdicts = rcnn.classify([own.float() for own in maps[: len(rcnn.roi_strides)]], proposals)
        heads = proposal_macs(rcnn, sum(own.shape[2] * own.shape[3] for own in maps))
        heads += len(proposals) * rcnn.macs_per_proposal()
        self.macs = self.backbone_macs + self._neck_macs + heads
        return rcnn.select(proposals, verdicts, shape)

    def tensors(self) -> list[Tensor]:
        return [self.seen]
