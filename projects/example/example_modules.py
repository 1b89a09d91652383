"""A user's own backbone and head, each one override away from ours."""

from collections.abc import Sequence
from typing import Any

import torch.nn.functional as F
from torch import Tensor, nn

from mmvitpose.layers import Attention, Block
from mmvitpose.models import ClassicHead, ViT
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
    def build_block(self, index: int, drop_path: float) -> nn.Module:
        hidden_width = int(self.width * self.mlp_ratio * 2 / 3)  # as many weights as before
        feed_forward = GatedFeedForward(self.width, hidden_width)
        return Block(self.width, Attention(self.width, self.num_heads), feed_forward, drop_path)


@MODELS.register_module()
class RefiningHead(ClassicHead):
    """Lets each keypoint's heatmap correct those of the others nearby."""

    def __init__(self, in_channels: int, out_channels: int, **options: Any) -> None:
        super().__init__(in_channels, out_channels, **options)
        self.refine = nn.Conv2d(out_channels, out_channels, kernel_size=5, padding=2)

    def forward(self, feats: Sequence[Tensor]) -> Tensor:
        heatmaps = super().forward(feats)
        return heatmaps + self.refine(heatmaps)
