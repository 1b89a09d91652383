from typing import Literal

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from mmvitpose.errors import check_choice
from mmvitpose.layers import Attention


class HeatmapCrossAttention(nn.Module):
    """A side output of block `layer`, counted from 1, whose loss teaches it to find the person.

    In the paper's `literal` mode the keys are made of the heatmap's values alone, and so say
    nothing of where those lie. In `spatial` mode they join the patches, and weight them.
    """

    def __init__(
        self,
        width: int,
        num_heads: int,
        mode: Literal["literal", "spatial"] = "literal",
        layer: int = 4,
        loss_weight: float = 0.5,
    ) -> None:
        super().__init__()
        check_choice("The cross-attention's mode", mode, ("literal", "spatial"))
        self.mode = mode
        self.layer = layer
        self.loss_weight = loss_weight
        self.embed = nn.Linear(width, width)
        self.norm1 = nn.LayerNorm(width, eps=1e-6)
        self.attn = Attention(width, num_heads)
        self.norm2 = nn.LayerNorm(width, eps=1e-6)

    def forward(self, patches: Tensor, class_token: Tensor, heat: Tensor) -> Tensor:
        """The feature (B, C) from patches (B, N, C), the class token (B, C) and heat (B, N)."""
        # The linear layer's input is one value, repeated over the channels.
        sources = heat[..., None] * self.embed.weight.sum(1) + self.embed.bias
        asking, bias = self.norm1(class_token), None
        if self.mode == "spatial":
            sources, bias = sources + self.norm1(patches), F.pad((heat + 0.01).log(), (0, 1))
        sources = torch.cat([sources, asking[:, None]], 1)
        return self.norm2(class_token + self.attn.attend_from(asking, sources, bias))
