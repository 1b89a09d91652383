"""A user's own backbone, head and distiller, each one override away from ours."""

from collections.abc import Sequence
from typing import Any

import torch.nn.functional as F
from torch import Tensor, nn

from mmvitpose.models import ClassicHead, OutputDistiller, ViT
from mmvitpose.registry import MODELS


class GatedFeedForward(nn.Module):
    """SwiGLU: half of the hidden units gate the other half."""

    def __init__(self, width: int, hidden_width: int) -> None:
        super().__init__()
        self.expand = nn.Linear(width, 2 * hidden_width)
        self.contract = nn.Linear(hidden_width, width)

    def forward(self, tokens: Tensor) -> Tensor:
        gate, value = self.expand(tokens).chunk(2, dim=-1)
        return self.contract(F.silu(gate) * value)


@MODELS.register_module()
class GatedViT(ViT):
    def build_feed_forward(self, index: int) -> nn.Module:
        hidden_width = int(self.width * self.mlp_ratio * 2 / 3)  # as many weights as before
        return GatedFeedForward(self.width, hidden_width)


@MODELS.register_module()
class RefiningHead(ClassicHead):
    """Lets each keypoint's heatmap correct those of the others nearby."""

    def __init__(self, in_channels: int, out_channels: int, **options: Any) -> None:
        super().__init__(in_channels, out_channels, **options)
        self.refine = nn.Conv2d(out_channels, out_channels, kernel_size=5, padding=2)

    def forward(self, feats: Sequence[Tensor]) -> Tensor:
        heatmaps = super().forward(feats)
        return heatmaps + self.refine(heatmaps)


@MODELS.register_module()
class ConfidentDistiller(OutputDistiller):
    """Follows each of the teacher's heatmaps only as far as the teacher is sure of it."""

    def extra_losses(
        self, images: Tensor, features: Sequence[Tensor], heatmaps: Tensor
    ) -> dict[str, Tensor]:
        taught = self.teacher.heatmaps(images, heatmaps.shape[2:])
        confidence = taught.amax((2, 3), keepdim=True).clamp(0, 1)
        return {"loss_teacher": self.loss_weight * (confidence * (heatmaps - taught) ** 2).mean()}
