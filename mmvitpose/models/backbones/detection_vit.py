from typing import Any

from torch import Tensor, nn

from mmvitpose.errors import InputError
from mmvitpose.layers.padded_attention import PaddedAttention, StretchedPairs
from mmvitpose.layers.window_attention import RelativePositions
from mmvitpose.models.backbones.vit import ViT
from mmvitpose.registry import MODELS


@MODELS.register_module()
class DetectionViT(ViT):
    """ViTDet's encoder. `img_size` is its canvas, and a smaller input is that canvas's top left.

    With `stretch_pairs_from`, the global blocks' relative positions stay tables for a grid of that
    side, and are resized as in the MaskVD authors' code.
    """

    def __init__(
        self, final_norm: bool = False, stretch_pairs_from: int | None = None, **options: Any
    ) -> None:
        self.stretch_pairs_from = stretch_pairs_from
        options.setdefault("patch_padding", 0)
        super().__init__(**options)
        embedding = self.patch_embed
        if (embedding.patch_size, embedding.stride, embedding.padding) != (16, 16, 0):
            raise InputError("DetectionViT has 16-pixel patches, without overlap or padding.")
        if self.attention.shift or self.attention.pool:
            raise InputError("DetectionViT has no shifted or pooled windows.")
        if not final_norm:
            self.norm = nn.Identity()  # type: ignore[assignment]

    def build_attention(self, index: int) -> nn.Module:
        plan, head_width = self.attention, self.width // self.num_heads
        if not plan.needs_grid:
            return super().build_attention(index)
        window = None if index in plan.full_blocks else plan.window
        span = window or (self.pos_embed.shape[1], self.pos_embed.shape[2])
        relative = RelativePositions(span, head_width) if plan.relative else None
        if relative and not window and self.stretch_pairs_from:
            relative = StretchedPairs([self.stretch_pairs_from] * 2, head_width)
        return PaddedAttention(
            self.width, self.num_heads, window, span, relative, self.dropout_rate
        )

    def positions(self, grid: tuple[int, ...]) -> Tensor:
        if grid[0] > self.pos_embed.shape[1] or grid[1] > self.pos_embed.shape[2]:
            raise InputError(
                f"The input is larger than the backbone's `img_size`, {self.img_size}."
            )
        return self.pos_embed[:, : grid[0], : grid[1]]
