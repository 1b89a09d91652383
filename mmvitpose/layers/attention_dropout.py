"""Attention with dropout for CPUs, whose fused kernel has none.

PyTorch's fallback draws and stores three N x N tensors for each head. This works through the rows
in chunks that stay in the cache, and makes each chunk again in the backward pass.
"""

from collections.abc import Iterator
from itertools import product
from typing import Any

import torch
from torch import Tensor

from mmvitpose.layers.dropout import draw_kept

CHUNK = 2**21  # attention weights


@torch.compiler.disable
def attend_in_chunks(query: Tensor, key: Tensor, value: Tensor, dropout: float) -> Tensor:
    """`scaled_dot_product_attention(query, key, value, dropout_p=dropout)`, with other draws."""
    parts = (query * query.shape[-1] ** -0.5, key, value / (1 - dropout))
    flat = (part.flatten(0, 1).contiguous() for part in parts)
    return _ChunkedAttention.apply(*flat, dropout).unflatten(0, query.shape[:2])


class _Chunks:
    """Slices of heads and rows, each with its mask of ones and zeros.

    Drawing every weight's fate would take longer than the attention. So each mask is a run of one
    random sequence, from a random start: independent within a chunk, and shifted between chunks.
    """

    def __init__(self, query: Tensor, key: Tensor, dropout: float) -> None:
        (heads, rows, _), columns = query.shape, key.shape[1]
        # Threads share out the heads of a chunk better than the rows of one product.
        head_step = min(heads, max(torch.get_num_threads(), CHUNK // (rows * columns)))
        row_step = min(rows, max(32, CHUNK // (head_step * columns)))
        self.slices = list(product(_slices(heads, head_step), _slices(rows, row_step)))
        self.columns, size = columns, head_step * row_step * columns
        self.kept = draw_kept([2 * size], dropout).to(query.dtype)
        self.starts = torch.randint(size, (len(self.slices),)).tolist()

    def __iter__(self) -> Iterator[tuple[slice, slice, Tensor]]:
        for (heads, rows), start in zip(self.slices, self.starts, strict=True):
            shape = torch.Size([heads.stop - heads.start, rows.stop - rows.start, self.columns])
            yield heads, rows, self.kept[start : start + shape.numel()].view(shape)


def _slices(length: int, step: int) -> list[slice]:
    return [slice(start, min(start + step, length)) for start in range(0, length, step)]


class _ChunkedAttention(torch.autograd.Function):
    """Takes queries and values (heads, N, C) that are already scaled."""

    @staticmethod
    def forward(ctx: Any, query: Tensor, key: Tensor, value: Tensor, dropout: float) -> Tensor:
        ctx.chunks, mixed = _Chunks(query, key, dropout), torch.empty_like(query)
        for heads, rows, kept in ctx.chunks:
            weights = (query[heads, rows] @ key[heads].mT).softmax(-1)
            mixed[heads, rows] = weights.mul_(kept) @ value[heads]
        ctx.save_for_backward(query, key, value, mixed)
        return mixed

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, Tensor, None]:  # type: ignore[override]
        query, key, value, mixed = ctx.saved_tensors
        gradient = gradient.contiguous()
        row_means = (gradient * mixed).sum(-1, keepdim=True)
        to_query = torch.empty_like(query)
        to_key, to_value = (torch.zeros_like(part, dtype=torch.float32) for part in (key, value))
        for heads, rows, kept in ctx.chunks:
            weights = (query[heads, rows] @ key[heads].mT).softmax(-1)
            to_weights = (gradient[heads, rows] @ value[heads].mT).mul_(kept)
            to_logits = to_weights.sub_(row_means[heads, rows]).mul_(weights)
            to_query[heads, rows] = to_logits @ key[heads]
            to_key[heads] += to_logits.mT @ query[heads, rows]
            to_value[heads] += weights.mul_(kept).mT @ gradient[heads, rows]
        return to_query, to_key, to_value, None
