import math

import pytest
import torch
from torch import nn

from mmvitpose.layers import Attention, Block, FeedForward, sine_positions


def test_attention_equals_pytorchs_multihead_attention():
    ours, theirs = Attention(24, 3), nn.MultiheadAttention(24, 3, batch_first=True)
    theirs.in_proj_weight, theirs.in_proj_bias = ours.qkv.weight, ours.qkv.bias
    theirs.out_proj = ours.proj
    tokens = torch.randn(2, 7, 24)
    torch.testing.assert_close(ours(tokens), theirs(tokens, tokens, tokens)[0])


@pytest.mark.parametrize(("batch", "rate"), [(16, 0.3), (5, 0.6), (1, 0.99)])
def test_skipping_dropped_samples_equals_masking_them(batch, rate):
    block = Block(16, Attention(16, 2), FeedForward(16, 32), rate)
    tokens = torch.randn(batch, 6, 16, requires_grad=True)

    def masked(x):
        for norm, layer in ((block.norm1, block.attn), (block.norm2, block.mlp)):
            x = x + layer(norm(x)) * (torch.rand(batch) >= rate).view(-1, 1, 1) / (1 - rate)
        return x

    results = []
    for forward in (block, masked):
        torch.manual_seed(1)
        output = forward(tokens)
        # Fails for a parameter without a gradient, which would stall distributed training.
        gradients = torch.autograd.grad(output.square().sum(), [tokens, *block.parameters()])
        results.append((output, gradients))
    torch.testing.assert_close(*results, rtol=1e-4, atol=1e-4)


def test_sine_positions_code_the_column_then_the_row():
    angles = [[position / 10000 ** (i / 2) for i in range(2)] for position in (4, 2)]
    expected = [wave(angle) for axis in angles for wave in (math.sin, math.cos) for angle in axis]
    assert sine_positions((3, 5), 8)[0, 2, 4].tolist() == pytest.approx(expected, abs=1e-6)
