"""Attention that knows where its tokens lie: windows, shifts, pooling and relative positions."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from mmvitpose.layers.attention import Attention
from mmvitpose.layers.attention_matrix import AttentionMatrix, WindowMatrix
from mmvitpose.layers.embedding import resize_offsets
from mmvitpose.layers.windows import Pair, Windows, deal_windows


class RelativePositions(nn.Module):
    """Adds to each logit the query's product with a vector for the row and the column offset."""

    def __init__(self, size: Sequence[int], head_width: int) -> None:
        super().__init__()
        self.rows = nn.Parameter(torch.zeros(2 * size[0] - 1, head_width))
        self.columns = nn.Parameter(torch.zeros(2 * size[1] - 1, head_width))

    def forward(
        self, query: Tensor, key: Tensor, value: Tensor, size: Pair, span: Pair
    ) -> list[Tensor]:
        """Widen a window of `size` so that plain attention includes the term.

        A query gains its term for every row and column, and a key a one-hot code of its own. So
        there is no N x N bias, which fused kernels cannot all train. Keys past the window get none.
        The tables are stretched to cover the offsets within `span`.
        """
        grid = query.unflatten(2, size)
        down = torch.einsum("bhyxc,ykc->bhyxk", grid, self.by_pair(self.rows, size[0], span[0]))
        across = torch.einsum(
            "bhyxc,xkc->bhyxk", grid, self.by_pair(self.columns, size[1], span[1])
        )
        terms = torch.cat([down, across], -1).flatten(2, 3).to(query.dtype)

        index = torch.arange(query.shape[2], device=query.device)
        codes = torch.cat(
            [F.one_hot(index // size[1], size[0]), F.one_hot(index % size[1], size[1])], 1
        )
        width = query.shape[3]
        spare = -(width + sum(size)) % 8  # fused kernels want a multiple of 8
        codes = F.pad(codes.to(key.dtype), (0, spare, 0, key.shape[2] - len(codes)))

        query = torch.cat([query * width**-0.5, F.pad(terms, (0, spare))], -1)
        return [
            query * query.shape[3] ** 0.5,  # attention divides by this again
            torch.cat([key, codes.expand(*key.shape[:2], -1, -1)], -1),
            F.pad(value, (0, codes.shape[1])),
        ]

    def by_pair(self, table: Tensor, length: int, span: int) -> Tensor:
        """(length, length, C): the vector for each query's position and each key's."""
        positions = torch.arange(length, device=table.device)
        return resize_offsets(table, 2 * span - 1)[positions[:, None] - positions + span - 1]


class WindowAttention(Attention):
    """Attention within windows of a grid (B, rows, columns, C). Without `window`, over all of it.

    `shift` moves the borders by half a window. With `pool`, every query also sees the mean of each
    unshifted window. `relative` is the size that the tables of relative positions are made for.
    """

    def __init__(
        self,
        width: int,
        num_heads: int,
        window: Pair | None,
        shift: bool = False,
        pool: bool = False,
        relative: Sequence[int] | None = None,
        dropout: float = 0.0,
    ) -> None:
        super().__init__(width, num_heads, dropout)
        self.window = window
        self.shift = shift
        self.pool = pool
        self.relative = RelativePositions(relative, width // num_heads) if relative else None

    def _windows(self, tokens: Tensor, shift: bool) -> Windows:
        grid = tokens.shape[1], tokens.shape[2]
        return deal_windows(grid, self.window or grid, shift, tokens.device)

    def _deal(
        self, tokens: Tensor, windows: Windows
    ) -> tuple[Tensor, Tensor, Tensor, Tensor | None]:
        """The windows' queries, keys and values (B * W, heads, L, C), and one sample's mask."""
        batch, rows, columns, width = tokens.shape
        flat, span = tokens.flatten(1, 2), self.window or (rows, columns)
        count, length = windows.tokens.shape

        dealt = flat.index_select(1, windows.tokens.flatten()).view(batch * count, length, width)
        query, key, value = self.project(dealt)
        mask = windows.mask
        if self.pool:
            plain = self._windows(tokens, shift=False)
            members = flat.index_select(1, plain.tokens.flatten()) if self.shift else dealt
            means = plain.shares[:, None].to(flat.dtype) @ members.view(batch, count, length, width)
            _, *summaries = self.project(means[:, :, 0])
            key, value = (
                torch.cat([own, summary.repeat_interleave(count, 0)], 2)
                for own, summary in zip((key, value), summaries, strict=True)
            )
            mask = None if mask is None else F.pad(mask, (0, count), value=True)
        if self.relative:
            query, key, value = self.relative(query, key, value, windows.size, span)
        return query, key, value, mask

    def forward(self, tokens: Tensor) -> Tensor:  # type: ignore[override]
        (batch, *_, width), windows = tokens.shape, self._windows(tokens, self.shift)
        query, key, value, mask = self._deal(tokens, windows)
        if mask is not None:
            mask = mask.repeat(batch, 1, 1)[:, None]
        mixed = self.attend(query, key, value, mask)[..., : width // self.num_heads]
        mixed = mixed.transpose(1, 2).reshape(batch, windows.tokens.numel(), width)
        return self.proj(mixed.index_select(1, windows.slots)).view(tokens.shape)

    def matrix(self, tokens: Tensor) -> AttentionMatrix:  # type: ignore[override]
        windows = self._windows(tokens, self.shift)
        query, key, _, mask = self._deal(tokens[:1], windows)
        return WindowMatrix(query, key, mask, windows, self._windows(tokens, shift=False))
