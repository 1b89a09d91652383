"""ViTDet's attention, which fills its windows up with zeros and lets every query see them."""

import torch.nn.functional as F
from torch import Tensor

from mmvitpose.layers.attention import Attention
from mmvitpose.layers.window_attention import RelativePositions
from mmvitpose.layers.windows import Pair


class StretchedPairs(RelativePositions):
    """Resizes the vectors of all query-key pairs bicubically, where others resize the table."""

    def by_pair(self, table: Tensor, length: int, span: int) -> Tensor:
        stored = (len(table) + 1) // 2
        pairs = super().by_pair(table, stored, stored).permute(2, 0, 1)[None]
        return F.interpolate(pairs, span, mode="bicubic")[0, :, :length, :length].permute(1, 2, 0)


class PaddedAttention(Attention):
    """Over a grid (B, rows, columns, C), within windows or, without `window`, all of it.

    `span` is the largest window or grid, whose offsets the tables of `relative` cover.
    """

    def __init__(
        self,
        width: int,
        num_heads: int,
        window: Pair | None,
        span: Pair,
        relative: RelativePositions | None = None,
        dropout: float = 0.0,
    ) -> None:
        super().__init__(width, num_heads, dropout)
        self.window = window
        self.span = span
        self.relative = relative

    def forward(self, tokens: Tensor) -> Tensor:  # type: ignore[override]
        batch, rows, columns, width = tokens.shape
        size = height, length = self.window or (rows, columns)
        down, across = -(-rows // height), -(-columns // length)
        padded = F.pad(tokens, (0, 0, 0, across * length - columns, 0, down * height - rows))
        windows = padded.reshape(batch, down, height, across, length, width).transpose(2, 3)
        parts = self.project(windows.reshape(batch * down * across, height * length, width))
        if self.relative:
            parts = self.relative(*parts, size, self.span)
        mixed = self.attend(*parts)[..., : width // self.num_heads].transpose(1, 2)
        mixed = mixed.reshape(windows.shape).transpose(2, 3).reshape(padded.shape)
        return self.proj(mixed[:, :rows, :columns])
