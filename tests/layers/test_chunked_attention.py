"""Attention in chunks, against the whole matrix under the same mask."""

import pytest
import torch

from mmvitpose.layers import chunked_attention
from mmvitpose.layers.chunked_attention import attend_in_chunks
from tests.support import assert_matches


def drawn_mask(shape, dropout):
    """With even attention and one-hot values, the output is the mask itself."""
    zeros, values = torch.zeros(shape), torch.eye(shape[-1]).expand(shape)
    return attend_in_chunks(zeros, zeros, values, dropout) > 0


@pytest.mark.parametrize("chunk", [1, 5000, 10**6])  # a few rows, a few heads, all at once
def test_values_and_gradients_equal_the_whole_matrixs(chunk, monkeypatch):
    monkeypatch.setattr(chunked_attention, "CHUNK", chunk)
    shape = (3, 3, 41, 41)
    parts = query, key, value = [torch.randn(shape, requires_grad=True) for _ in range(3)]
    torch.manual_seed(1)
    kept = drawn_mask(shape, 0.3)
    torch.manual_seed(1)
    chunked = attend_in_chunks(*parts, 0.3)
    whole = ((query @ key.mT / 41**0.5).softmax(-1) * kept / 0.7) @ value
    results = [(out, torch.autograd.grad(out.sin().sum(), parts)) for out in (chunked, whole)]
    torch.testing.assert_close(*results)


def test_weights_drop_at_the_rate_and_apart_from_each_other(monkeypatch):
    monkeypatch.setattr(chunked_attention, "CHUNK", 2**14)
    dropped = ~torch.stack([drawn_mask((4, 4, 128, 128), 0.1) for _ in range(4)])
    assert dropped.float().mean() == pytest.approx(0.1, abs=0.003)
    for axis in range(5):  # calls, samples, heads, queries and keys
        both = dropped & dropped.roll(1, axis)
        assert both.float().mean() == pytest.approx(0.01, abs=0.001)


def test_no_matrix_is_kept_for_the_backward_pass():
    parts, kept = [torch.randn(2, 2, 500, 4, requires_grad=True) for _ in range(3)], []
    with torch.autograd.graph.saved_tensors_hooks(lambda x: kept.append(x) or x, lambda x: x):
        attend_in_chunks(*parts, 0.1)
    assert max(tensor.numel() for tensor in kept) == parts[0].numel()


@pytest.mark.parametrize("chunk", [1, 10**6])
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-5), (torch.bfloat16, 0.03)])
def test_without_dropout_it_equals_the_fused_kernel(chunk, dtype, tolerance, monkeypatch):
    monkeypatch.setattr(chunked_attention, "CHUNK", chunk)
    parts = [torch.randn(2, 3, count, 16, requires_grad=True) for count in (40, 50, 50)]
    bias, state = torch.randn(2, 1, 40, 50), torch.get_rng_state()
    chunked = attend_in_chunks(*(part.to(dtype) for part in parts), 0, bias.to(dtype)).float()
    fused = torch.nn.functional.scaled_dot_product_attention(*parts, bias)
    results = [(out, *torch.autograd.grad(out.sin().sum(), parts)) for out in (chunked, fused)]
    for ours, theirs in zip(*results, strict=True):
        assert_matches(ours, theirs, tolerance)
    assert torch.equal(state, torch.get_rng_state())
