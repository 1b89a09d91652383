from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from mmvitpose.layers.attention import Attention
from mmvitpose.layers.dropout import drop


class Block(nn.Module):
    """A pre-norm transformer block over tokens (B, ..., C), made of the two layers it is given.

    With `layer_scale`, each branch has a learned gain for every channel. `dropout` acts on
    each branch's output.
    """

    def __init__(
        self,
        width: int,
        attention: nn.Module,
        feed_forward: nn.Module,
        drop_path: float = 0.0,
        norm_eps: float = 1e-6,
        layer_scale: bool = False,
        dropout: float = 0.0,
    ) -> None:
        super().__init__()
        if not 0 <= drop_path < 1:
            raise ValueError(f"a drop path rate must be in [0, 1), not {drop_path}")
        self.norm1 = nn.LayerNorm(width, eps=norm_eps)
        self.attn = attention
        self.norm2 = nn.LayerNorm(width, eps=norm_eps)
        self.mlp = feed_forward
        self.scale1, self.scale2 = (
            nn.Parameter(torch.ones(width)) if layer_scale else None for _ in range(2)
        )
        self.drop_path = drop_path
        self.dropout_rate = dropout

    @staticmethod
    def branch(
        tokens: Tensor, norm: nn.Module, layer: nn.Module, scale: Tensor | None, **inputs: Any
    ) -> Tensor:
        """What is added to the tokens. The same for all blocks, so it is compiled once."""
        update = layer(norm(tokens), **inputs)
        return update if scale is None else update * scale

    def _drop(self, update: Tensor) -> Tensor:
        return drop(update, self.dropout_rate) if self.training and self.dropout_rate else update

    def residual(
        self, tokens: Tensor, norm: nn.Module, layer: nn.Module, scale: Tensor | None, **inputs: Any
    ) -> Tensor:
        if not (self.training and self.drop_path):
            return tokens + self._drop(self.branch(tokens, norm, layer, scale, **inputs))
        # Dropped samples are never computed. Drawing on the host keeps a GPU from synchronising.
        kept = (torch.rand(len(tokens), device="cpu") >= self.drop_path).nonzero()[:, 0]
        inputs = {
            name: value[kept] if isinstance(value, Tensor) else value
            for name, value in inputs.items()
        }
        kept = kept.to(tokens.device, non_blocking=True)
        update = self._drop(self.branch(tokens.index_select(0, kept), norm, layer, scale, **inputs))
        return tokens.index_add(0, kept, update.to(tokens.dtype), alpha=1 / (1 - self.drop_path))

    def forward(self, tokens: Tensor, **inputs: Any) -> Tensor:
        """`inputs` go to the feed-forward layer. A tensor among them has a row for each sample."""
        tokens = self.residual(tokens, self.norm1, self.attn, self.scale1)
        return self.residual(tokens, self.norm2, self.mlp, self.scale2, **inputs)

    def last_token(self, tokens: Tensor) -> Tensor:
        """`self(tokens)[:, -1]`, without the work for the other tokens."""
        if type(self) is not Block or type(self.attn) is not Attention or self.attn.dropout_rate:
            return self(tokens)[:, -1]
        normed = self.norm1(tokens)
        update = self._drop(self.attn.attend_from(normed[:, -1], normed))
        update = update if self.scale1 is None else update * self.scale1
        if self.training and self.drop_path:
            update = update * F.dropout(update.new_ones(len(update), 1), self.drop_path)
        return self.residual(tokens[:, -1] + update, self.norm2, self.mlp, self.scale2)


class PostNormBlock(nn.Module):
    """The original transformer's block: each layer's output is added first, and then normalised."""

    def __init__(
        self, width: int, attention: nn.Module, feed_forward: nn.Module, dropout: float = 0.0
    ) -> None:
        super().__init__()
        self.attn = attention
        self.norm1 = nn.LayerNorm(width)
        self.mlp = feed_forward
        self.norm2 = nn.LayerNorm(width)
        self.dropout_rate = dropout

    @staticmethod
    def branch(
        tokens: Tensor, norm: nn.Module, layer: nn.Module, dropout: float, **inputs: Any
    ) -> Tensor:
        return norm(tokens + drop(layer(tokens, **inputs), dropout))

    def forward(self, tokens: Tensor, **inputs: Any) -> Tensor:
        """`inputs` go to the attention."""
        dropout = self.dropout_rate if self.training else 0.0
        tokens = self.branch(tokens, self.norm1, self.attn, dropout, **inputs)
        return self.branch(tokens, self.norm2, self.mlp, dropout)


AnyBlock = Block | PostNormBlock


def init_linear_layers(model: nn.Module) -> None:
    for module in model.modules():
        if isinstance(module, nn.Linear):
            nn.init.trunc_normal_(module.weight, std=0.02)
            if module.bias is not None:
                nn.init.zeros_(module.bias)
