"""Every attention type against one masked softmax over the whole grid."""

import itertools
import random

import pytest
import torch
import torch.nn.functional as F
from torch.nn.attention import SDPBackend, sdpa_kernel

from mmvitpose.layers import Attention, WindowAttention
from mmvitpose.models import ViT


def naive_parts(layer, grid):
    """The softmax and the values. Both end with the pooled keys, whose members are returned too."""
    batch, rows, columns, width = grid.shape
    cells = list(itertools.product(range(rows), range(columns)))
    window = layer.window or (rows, columns)

    def home(cell, shifted):
        return tuple(
            (place - (side // 2 if shifted and length > side else 0)) // side
            for place, side, length in zip(cell, window, (rows, columns), strict=True)
        )

    tokens, groups = grid.flatten(1, 2), {}
    if layer.pool:
        for index, cell in enumerate(cells):
            groups.setdefault(home(cell, False), []).append(index)
        means = [tokens[:, members].mean(1, keepdim=True) for members in groups.values()]
        tokens = torch.cat([tokens, *means], 1)
    query, key, value = (
        layer.qkv(tokens)
        .view(batch, -1, 3, layer.num_heads, width // layer.num_heads)
        .permute(2, 0, 3, 1, 4)
    )
    query = query[:, :, : len(cells)]
    logits = query @ key.mT / query.shape[-1] ** 0.5
    extra = torch.zeros_like(logits)
    for (i, own), (j, other) in itertools.product(enumerate(cells), repeat=2):
        if home(own, layer.shift) != home(other, layer.shift):
            extra[..., i, j] = -torch.inf
        elif layer.relative:
            down, across = (own[axis] - other[axis] + window[axis] - 1 for axis in (0, 1))
            vector = layer.relative.rows[down] + layer.relative.columns[across]
            extra[..., i, j] = query[:, :, i] @ vector
    return (logits + extra).softmax(-1), value, list(groups.values())


def naive(layer, grid):
    weights, value, _ = naive_parts(layer, grid)
    return layer.proj((weights @ value).transpose(1, 2).flatten(2)).view(grid.shape)


def naive_matrix(layer, grid):
    weights, _, groups = naive_parts(layer, grid[:1])
    weights = weights[0].mean(0)
    matrix = weights[:, : len(weights)].clone()
    for index, members in enumerate(groups, start=len(weights)):
        matrix[:, members] += weights[:, index, None] / len(members)
    return matrix


def build(grid, window, shift=False, pool=False, relative=False):
    layer = WindowAttention(12, 2, window, shift, pool, (window or grid) if relative else None)
    for weight in layer.parameters():
        torch.nn.init.normal_(weight, std=0.4)
    return layer


def assert_equals_naive(layer, grid):
    tokens = torch.randn(2, *grid, 12, requires_grad=True)
    with sdpa_kernel(SDPBackend.FLASH_ATTENTION):  # anything that is not fused raises
        fused = layer(tokens)
    results = [
        (output, torch.autograd.grad(output.sin().sum(), [tokens, *layer.parameters()]))
        for output in (fused, naive(layer, tokens))
    ]
    torch.testing.assert_close(*results, rtol=1e-3, atol=2e-4)

    matrix, expected = layer.matrix(tokens), naive_matrix(layer, tokens)
    order = torch.randperm(len(expected))
    torch.testing.assert_close(matrix.rows(order), expected[order])
    torch.testing.assert_close(matrix.columns(order), expected.T[order])


@pytest.mark.parametrize("options", list(itertools.product([False, True], repeat=3)), ids=str)
@pytest.mark.parametrize(
    ("grid", "window"), [((4, 6), (2, 3)), ((5, 7), (4, 3)), ((3, 5), (4, 4)), ((2, 3), (4, 4))]
)
def test_windows_equal_a_masked_softmax(grid, window, options):
    assert_equals_naive(build(grid, window, *options), grid)


@pytest.mark.parametrize("seed", range(12))
def test_so_they_do_on_random_grids(seed):
    rng = random.Random(seed)
    grid, window = [(rng.randint(1, limit), rng.randint(1, limit)) for limit in (7, 5)]
    assert_equals_naive(build(grid, window, *(rng.random() < 0.7 for _ in range(3))), grid)


def test_relative_positions_over_the_whole_grid_stretch_to_another():
    layer = build((3, 4), None, relative=True)
    assert_equals_naive(layer, (3, 4))
    tokens = torch.randn(1, 5, 2, 12)
    stretched = layer(tokens)
    for table, length in ((layer.relative.rows, 9), (layer.relative.columns, 3)):
        table.data = F.interpolate(table.data.T[None], length, mode="linear")[0].T
    torch.testing.assert_close(stretched, naive(layer, tokens))


def test_a_window_that_covers_the_grid_is_full_attention():
    windowed, full, tokens = (
        build((4, 3), (8, 8), shift=True),
        Attention(12, 2),
        torch.randn(2, 4, 3, 12),
    )
    full.load_state_dict(windowed.state_dict())
    torch.testing.assert_close(windowed(tokens), full(tokens))


@pytest.mark.parametrize("batch", [0, 2])
def test_half_precision_and_a_batch_that_drop_path_emptied(batch):
    layer, tokens = build((5, 7), (4, 3), True, True, True), torch.randn(batch, 5, 7, 12)
    with torch.inference_mode():  # first, so that the windows are cached under it
        expected = layer(tokens)
    with torch.autocast("cpu", torch.bfloat16):
        output = layer(tokens)
    output.sum().backward()
    torch.testing.assert_close(output.float(), expected, rtol=0.1, atol=0.2)
    assert all(weight.grad.isfinite().all() for weight in layer.parameters())


def test_which_blocks_shift_and_which_are_full():
    plan = dict(window=8, shift=True, pool=True, full_blocks=4)
    layers = [block.attn for block in ViT(width=12, num_heads=2, attention=plan).layers]
    assert [index for index, layer in enumerate(layers) if type(layer) is Attention] == [
        2,
        5,
        8,
        11,
    ]
    assert [index for index, layer in enumerate(layers) if getattr(layer, "shift", 0)] == [
        1,
        3,
        7,
        9,
    ]
