"""Attention from a few tokens of a grid, to the keys and values that earlier frames left."""

import math
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

from mmvitpose.layers.padded_attention import PaddedAttention
from mmvitpose.layers.windows import Pair


def _rounded_up(count: int, least_step: int) -> int:
    step = max(least_step, 2 ** (count.bit_length() - 4))
    return count + -count % step


def with_repeats(indices: np.ndarray, least_step: int = 8) -> np.ndarray:
    """The last one repeated, up to one of a few lengths. A CPU compiles a kernel for each."""
    count = _rounded_up(len(indices), least_step)
    return indices[np.arange(count).clip(max=len(indices) - 1)]


class Selection:
    """Tokens of a grid, in one group for each window. Groups are padded to the longest."""

    def __init__(
        self, kept: np.ndarray, grid: Pair, window: Pair, skip_empty: bool, device: torch.device
    ) -> None:
        down, across = (-(-side // length) for side, length in zip(grid, window, strict=True))
        (top, y), (left, x) = map(np.divmod, np.divmod(kept, grid[1]), window)
        owners = top * across + left
        used = np.unique(owners) if skip_empty else np.arange(down * across)
        groups = used.searchsorted(owners)
        counts, order = np.bincount(groups, minlength=len(used)), groups.argsort(kind="stable")
        longest = int(counts.max())
        if down * across > 1 and longest < math.prod(window):
            longest = _rounded_up(longest, 4)
        places = groups * longest
        places[order] += np.arange(len(kept)) - (counts.cumsum() - counts)[groups[order]]
        members = np.zeros(len(used) * longest, int)
        members[places] = np.arange(len(kept))

        def moved(values: np.ndarray) -> Tensor:
            return torch.from_numpy(values).to(device, non_blocking=True)

        self.window, self.windows, self.groups = window, down * across, len(used)
        self.y, self.x = moved(y), moved(x)  # within the window
        self.slots = moved((owners * window[0] + y) * window[1] + x)  # among all windows' keys
        self.places, self.members = moved(places), moved(members)  # into and out of the groups
        self.used = moved(used) if len(used) < self.windows else None

    def grouped(self, rows: Tensor) -> Tensor:
        """(n, heads, C) as (groups, heads, longest, C)."""
        rows = rows if self.windows == 1 else rows.index_select(0, self.members)
        return rows.unflatten(0, (self.groups, -1)).transpose(1, 2)

    def ungrouped(self, groups: Tensor) -> Tensor:
        rows = groups.transpose(1, 2).flatten(2).flatten(0, 1)
        return rows if self.windows == 1 else rows.index_select(0, self.places)


class KeptAttention:
    """One `PaddedAttention` on one stream. The first call must hold every token.

    `stores` is what it keeps of each token: "kv", "qkv", its "input", or "nothing", which leaves
    the kept tokens to themselves. `macs` counts the multiply-adds of the last call.
    """

    def __init__(self, attention: PaddedAttention, grid: Pair, stores: str) -> None:
        self.attention = attention
        self.stores = stores
        self.cache: Tensor | None = None
        self.macs = 0
        self.pairs = []
        if relative := attention.relative:
            axes = relative.rows, relative.columns
            for table, length, span in zip(
                axes, attention.window or grid, attention.span, strict=True
            ):
                self.pairs.append(relative.by_pair(table, length, span))

    def __call__(self, tokens: Tensor, kept: Selection, asking: Selection) -> Tensor:
        """For the normalised `kept` tokens (n, C). `asking` holds them, or else all tokens."""
        attention, width = self.attention, tokens.shape[1]
        query, rows = self._remember(tokens, kept)
        rows = rows.unflatten(1, (-1, attention.num_heads, width // attention.num_heads))
        if asking is not kept:
            query = rows[:, 0].index_select(0, asking.slots)
        query = query.reshape(-1, *rows.shape[2:])
        windows = rows[:, -2:].unflatten(0, (kept.windows, -1))
        windows = windows if asking.used is None else windows.index_select(0, asking.used)
        key, value = windows.permute(2, 0, 3, 1, 4)
        bias = self._bias(
            query, asking, alone=self.stores == "nothing" and len(tokens) < math.prod(kept.window)
        )
        mixed = attention.attend(asking.grouped(query), key, value, bias)
        self.macs += (2 * len(asking.members) * key.shape[2] + len(tokens) * width) * width
        mixed = asking.ungrouped(mixed)
        if asking is not kept:  # which are in the grid's order
            order = asking.slots.new_empty(len(rows))
            order[asking.slots] = torch.arange(len(asking.slots), device=order.device)
            mixed = mixed.index_select(0, order[kept.slots])
        return attention.proj(mixed)

    def _remember(self, tokens: Tensor, kept: Selection) -> tuple[Tensor, Tensor]:
        """The kept queries, and for every slot a row that ends with its key and value."""
        qkv, width = self.attention.qkv, tokens.shape[1]
        if self.stores == "input":
            rows = qkv(self._write(tokens, kept, tokens.new_zeros(())))
            self.macs = len(rows) * qkv.weight.numel()
            return rows[:, :width].index_select(0, kept.slots), rows
        rows, self.macs = qkv(tokens), len(tokens) * qkv.weight.numel()
        if self.stores == "nothing":
            return rows[:, :width], rows
        first = 0 if self.stores == "qkv" else width
        return rows[:, :width], self._write(rows[:, first:], kept, qkv.bias[first:])

    def _write(self, rows: Tensor, kept: Selection, padding: Tensor) -> Tensor:
        if self.cache is None:
            count = kept.windows * math.prod(kept.window)
            self.cache = rows.new_empty(count, rows.shape[1]).copy_(padding)
        return self.cache.index_copy_(0, kept.slots, rows)

    def _bias(self, query: Tensor, asking: Selection, alone: bool) -> Tensor | None:
        if not self.pairs:
            return None
        self.pairs = [pairs.to(query.dtype) for pairs in self.pairs]
        vectors = [
            own.index_select(0, at)
            for own, at in zip(self.pairs, (asking.y, asking.x), strict=True)
        ]
        terms = asking.grouped(query @ torch.cat(vectors, 1).mT)
        self.macs += query.numel() * terms.shape[3]
        if alone or terms.dtype != torch.float32:  # half precision multiplies faster than it adds
            codes = _codes(asking.window, terms.dtype, terms.device)
            return terms @ (codes[:, asking.slots] if alone else codes)
        down, across = terms.split(asking.window, 3)
        return (down[..., None] + across[..., None, :]).flatten(3)


@lru_cache(maxsize=8)
def _codes(window: Pair, dtype: torch.dtype, device: torch.device) -> Tensor:
    """(rows + columns, slots): 1 at each slot's row, and at its column."""
    rows, columns = (torch.eye(side, dtype=dtype, device=device) for side in window)
    return torch.cat([rows.repeat_interleave(window[1], 1), columns.repeat(1, window[0])])
