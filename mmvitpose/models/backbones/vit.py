from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import torch
from mmengine.model import BaseModule
from torch import Tensor, nn

from mmvitpose.checkpoints import start_backbone
from mmvitpose.errors import InputError
from mmvitpose.layers import (
    Attention,
    Block,
    FeedForward,
    PatchEmbedding,
    resize_positions,
    sine_positions,
)
from mmvitpose.registry import MODELS


class Size(NamedTuple):
    width: int
    depth: int
    num_heads: int


SIZES = {
    "tiny": Size(192, 12, 3),
    "small": Size(384, 12, 12),  # ViTPose-S has twice the usual 6 heads
    "base": Size(768, 12, 12),
    "large": Size(1024, 24, 16),
    "huge": Size(1280, 32, 16),
}


@MODELS.register_module()
class ViT(BaseModule):
    """A plain vision transformer: images (B, 3, H, W) to one feature map (B, C, H/16, W/16).

    `width`, `depth` and `num_heads` override those of `arch`. `img_size` is (height, width) and
    sizes the position table, which is resampled for any other input. A subclass overrides
    `build_block`, or one of the steps `embed` and `encode`.
    """

    is_init: bool

    def __init__(
        self,
        arch: str = "base",
        img_size: Sequence[int] = (256, 192),
        width: int | None = None,
        depth: int | None = None,
        num_heads: int | None = None,
        mlp_ratio: float = 4.0,
        patch_size: int = 16,
        patch_padding: int = 2,  # as in all released ViTPose weights
        drop_path_rate: float = 0.0,
        position_init: Literal["random", "sine"] = "random",
        init_cfg: dict[str, Any] | None = None,
    ) -> None:
        super().__init__(init_cfg)
        if arch not in SIZES:
            raise InputError(f"ViT has no arch {arch!r}. Choose one of: {', '.join(SIZES)}.")
        if position_init not in ("random", "sine"):
            raise InputError(f"ViT's position_init is 'random' or 'sine', not {position_init!r}.")
        size = SIZES[arch]
        self.width = width or size.width
        self.num_heads = num_heads or size.num_heads
        self.mlp_ratio = mlp_ratio
        self.position_init = position_init
        depth = depth or size.depth

        self.patch_embed = PatchEmbedding(self.width, patch_size, patch_padding)
        self.pos_embed = nn.Parameter(torch.zeros(1, *self.patch_embed.grid(img_size), self.width))
        # Under any other name, mmpose's layer decay would silently skip the blocks.
        self.layers = nn.ModuleList(
            self.build_block(index, drop_path_rate * index / max(depth - 1, 1))
            for index in range(depth)
        )
        self.norm = nn.LayerNorm(self.width, eps=1e-6)

    def build_block(self, index: int, drop_path: float) -> nn.Module:
        attention = Attention(self.width, self.num_heads)
        feed_forward = FeedForward(self.width, int(self.width * self.mlp_ratio))
        return Block(self.width, attention, feed_forward, drop_path)

    def init_weights(self) -> None:
        if self.is_init:
            return
        if self.init_cfg:
            start_backbone(self, **self.init_cfg)
        else:
            self._init_from_scratch()
        self.is_init = True

    @torch.no_grad()
    def _init_from_scratch(self) -> None:
        if self.position_init == "sine":
            self.pos_embed.copy_(sine_positions(self.pos_embed.shape[1:3], self.width))
        else:
            nn.init.trunc_normal_(self.pos_embed, std=0.02)
        for module in self.layers.modules():
            if isinstance(module, nn.Linear):
                nn.init.trunc_normal_(module.weight, std=0.02)
                if module.bias is not None:
                    nn.init.zeros_(module.bias)

    def decay_levels(self) -> list[list[nn.Parameter]]:
        """The parameters under layer decay, from the embedding up to the last block."""
        embedding = [self.pos_embed, *self.patch_embed.parameters()]
        return [embedding, *(list(block.parameters()) for block in self.layers)]

    def no_weight_decay(self) -> list[nn.Parameter]:
        return [self.pos_embed]

    def embed(self, images: Tensor) -> Tensor:
        """Patches with their positions added: (B, rows, columns, C)."""
        patches = self.patch_embed(images)
        return patches + resize_positions(self.pos_embed, patches.shape[1:3])

    def encode(self, tokens: Tensor) -> Tensor:
        """Run tokens (B, N, C) through the blocks."""
        for block in self.layers:
            tokens = block(tokens)
        return tokens

    def forward(self, images: Tensor) -> tuple[Tensor]:
        patches = self.embed(images)
        tokens = self.norm(self.encode(patches.flatten(1, 2)))
        return (tokens.unflatten(1, patches.shape[1:3]).permute(0, 3, 1, 2),)
