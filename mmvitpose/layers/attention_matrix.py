"""One layer's attention for one image, averaged over heads. It is computed a few rows at a time."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

import torch
from torch import Tensor

from mmvitpose.layers.windows import Windows

_ROWS_AT_ONCE = 128


class AttentionMatrix(ABC):
    """N x N. Row i holds the weights that token i gives to all tokens, and sums to 1."""

    query: Tensor
    size: int

    @abstractmethod
    def rows(self, tokens: Tensor) -> Tensor:
        """(n, N) for the indices (n,): where each of those tokens draws from."""

    def columns(self, tokens: Tensor) -> Tensor:
        """(n, N): how much each token draws from those. That takes the softmax of every row."""
        return torch.cat([self.rows(chunk)[:, tokens] for chunk in self.chunks()]).T

    def chunks(self) -> Iterator[Tensor]:
        yield from torch.arange(self.size, device=self.query.device).split(_ROWS_AT_ONCE)


class FullMatrix(AttentionMatrix):
    """From queries and keys (heads, N, C)."""

    def __init__(self, query: Tensor, key: Tensor) -> None:
        self.query, self.key = _scaled(query), key.float()
        self.size = query.shape[1]

    def logits(self, tokens: Tensor) -> Tensor:
        return self.query[:, tokens] @ self.key.mT

    def rows(self, tokens: Tensor) -> Tensor:
        return self.logits(tokens).softmax(-1).mean(0)


class WindowMatrix(AttentionMatrix):
    """From the queries and keys (W, heads, L, C) of `windows`, and their mask (W, L, L).

    Further keys stand for the means of `pooled`, and their weight is shared out among the members.
    """

    def __init__(
        self, query: Tensor, key: Tensor, mask: Tensor | None, windows: Windows, pooled: Windows
    ) -> None:
        self.query, self.key, self.mask = _scaled(query), key.float(), mask
        self.windows, self.pooled = windows, pooled
        self.size = len(windows.slots)

    def rows(self, tokens: Tensor) -> Tensor:
        length, slots = self.query.shape[2], self.windows.slots[tokens]
        rows = self.query.new_zeros(len(tokens), self.size)
        for window in (slots // length).unique().tolist():
            inside = slots // length == window
            own = slots[inside] % length
            logits = self.query[window, :, own] @ self.key[window].mT
            if self.mask is not None:
                logits = logits.masked_fill(~self.mask[window, own], -torch.inf)
            weights, members = logits.softmax(-1).mean(0), self.windows.tokens[window]
            if weights.shape[1] > length:
                shared = (weights[:, length:, None] * self.pooled.shares).flatten(1)
                weights = torch.cat([weights[:, :length], shared], 1)
                members = torch.cat([members, self.pooled.tokens.flatten()])
            rows[inside] = rows[inside].index_add(1, members, weights)
        return rows


def _scaled(query: Tensor) -> Tensor:
    return query.float() * query.shape[-1] ** -0.5
