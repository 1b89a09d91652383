"""Attention for CPUs, where the fused kernel has no dropout, and without AMX no fast bf16.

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


_HAS_AMX = bool(torch.cpu.get_capabilities().get("amx_bf16"))


def beats_fused(query: Tensor, mask: Tensor | None, dropout: float) -> bool:
    if not (query.is_cpu and query.numel()) or (mask is not None and not mask.is_floating_point()):
        return False
    is_slow = query.dtype == torch.bfloat16 and not (_HAS_AMX or torch.compiler.is_compiling())
    return bool(dropout or is_slow) and not (mask is not None and mask.requires_grad)


@torch.compiler.disable
def attend_in_chunks(
    query: Tensor, key: Tensor, value: Tensor, dropout: float, bias: Tensor | None = None
) -> Tensor:
    """`scaled_dot_product_attention(query, key, value, bias, dropout)`, with other draws."""
    parts = (query * query.shape[-1] ** -0.5, key, value / (1 - dropout) if dropout else value)
    flat = (part.flatten(0, 1).contiguous() for part in parts)
    if bias is not None:
        bias = bias.expand(*query.shape[:3], -1).flatten(0, 1)
    return _ChunkedAttention.apply(*flat, dropout, bias).unflatten(0, query.shape[:2])


class _Chunks:
    """Slices of heads and rows, each with dropout's mask of ones and zeros.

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
        self.kept = draw_kept([2 * size], dropout).to(query.dtype) if dropout else None
        self.starts = torch.randint(size, (len(self.slices),)).tolist() if dropout else []

    def __iter__(self) -> Iterator[tuple[slice, slice, Tensor | None]]:
        if self.kept is None:
            yield from ((heads, rows, None) for heads, rows in self.slices)
            return
        for (heads, rows), start in zip(self.slices, self.starts, strict=True):
            shape = torch.Size([heads.stop - heads.start, rows.stop - rows.start, self.columns])
            yield heads, rows, self.kept[start : start + shape.numel()].view(shape)


def _slices(length: int, step: int) -> list[slice]:
    return [slice(start, min(start + step, length)) for start in range(0, length, step)]


def _weights(query: Tensor, key: Tensor, bias: Tensor | None, heads: slice, rows: slice) -> Tensor:
    logits = query[heads, rows] @ key[heads].mT
    return (logits if bias is None else logits.add_(bias[heads, rows])).softmax(-1)


def _dropped(weights: Tensor, kept: Tensor | None) -> Tensor:
    return weights if kept is None else weights.mul_(kept)


class _ChunkedAttention(torch.autograd.Function):
    """Takes queries and values (heads, N, C) that are already scaled."""

    @staticmethod
    def forward(
        ctx: Any, query: Tensor, key: Tensor, value: Tensor, dropout: float, bias: Tensor | None
    ) -> Tensor:
        ctx.chunks, mixed = _Chunks(query, key, dropout), torch.empty_like(query)
        for heads, rows, kept in ctx.chunks:
            mixed[heads, rows] = (
                _dropped(_weights(query, key, bias, heads, rows), kept) @ value[heads]
            )
        ctx.save_for_backward(query, key, value, mixed, bias)
        return mixed

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:  # type: ignore[override]
        query, key, value, mixed, bias = ctx.saved_tensors
        gradient = gradient.contiguous()
        row_means = (gradient * mixed).sum(-1, keepdim=True)
        to_query = torch.empty_like(query)
        to_key, to_value = (torch.zeros_like(part, dtype=torch.float32) for part in (key, value))
        for heads, rows, kept in ctx.chunks:
            weights = _weights(query, key, bias, heads, rows)
            to_weights = _dropped(gradient[heads, rows] @ value[heads].mT, kept)
            to_logits = to_weights.sub_(row_means[heads, rows]).mul_(weights)
            to_query[heads, rows] = to_logits @ key[heads]
            to_key[heads] += to_logits.mT @ query[heads, rows]
            to_value[heads] += _dropped(weights, kept).mT @ gradient[heads, rows]
        return to_query, to_key, to_value, None, None
