"""Calibrate a graph on real images, and put int8 layers in place of its heavy ones."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn

from mmvitpose.inference.export.int8_layers import Channels, Int8Layer
from mmvitpose.layers import Attention, FeedForward


class SubpixelConv(nn.Module):
    """A 4x4 transposed convolution of stride 2, which has no int8 kernel, as a plain one.

    Each 2x2 square of inputs gives the 2x2 outputs that lie between them.
    """

    def __init__(self, layer: Any) -> None:
        super().__init__()
        self.width = layer.out_channels
        self.conv = nn.Conv2d(layer.in_channels, 4 * self.width, 2, padding=1)
        taps = layer.weight.unflatten(3, (2, 2)).unflatten(2, (2, 2)).flip(2, 4)
        self.conv.weight.data = taps.permute(3, 5, 1, 0, 2, 4).flatten(0, 2).contiguous()
        bias = torch.zeros(self.width) if layer.bias is None else layer.bias
        self.conv.bias = nn.Parameter(bias.repeat(4))

    def forward(self, maps: Tensor) -> Tensor:
        # With channels last, as int8 kernels have them, whole runs of values move together.
        cells = self.conv(maps).permute(0, 2, 3, 1)
        rows, columns = cells.shape[1:3]
        pixels = cells.unflatten(3, (2, -1)).transpose(2, 3)
        pixels = pixels.reshape(-1, 2 * rows, 2 * columns, self.width)
        return pixels[:, 1:-1, 1:-1].permute(0, 3, 1, 2)


@torch.no_grad()
def quantise(graph: nn.Module, batches: Iterable[Tensor]) -> None:
    """In place. All that `graph` is good for afterwards is tracing."""
    rectified = _replace_deconvolutions(graph)
    layers, seen = dict(_heavy_layers(graph)), dict[nn.Module, list[Channels]]()

    def watch(layer: nn.Module, inputs: tuple[Tensor], output: Tensor) -> None:
        if isinstance(layer, nn.Linear):
            now = [Channels.of(inputs[0], -1)]
        else:
            output = output.relu() if layer in rectified else output
            now = [Channels.of(inputs[0], 1), Channels.of(output, 1)]
        seen[layer] = list(map(Channels.join, seen[layer], now)) if layer in seen else now

    with ExitStack() as hooks:
        for layer in layers.values():
            hooks.enter_context(layer.register_forward_hook(watch))
        for images in batches:
            graph(images)
    for name, layer in layers.items():
        if layer in seen:
            graph.set_submodule(name, Int8Layer(layer, *seen[layer]))
    for chain, index in rectified.values():  # a range that starts at 0 does the same
        chain[index] = nn.Identity()


def _replace_deconvolutions(graph: nn.Module) -> dict[nn.Module, tuple[nn.Sequential, int]]:
    """Those that a ReLU follows. Returns each new convolution, with that ReLU's place."""
    rectified: dict[nn.Module, tuple[nn.Sequential, int]] = {}
    for chain in [own for own in graph.modules() if type(own) is nn.Sequential]:
        steps = [(index, own) for index, own in enumerate(chain) if type(own) is not nn.Identity]
        for (index, layer), (after, following) in pairwise(steps):
            if _doubles(layer) and type(following) is nn.ReLU:
                chain[index] = new = SubpixelConv(layer)
                rectified[new.conv] = chain, after
    return rectified


def _doubles(layer: Any) -> bool:
    if not isinstance(layer, nn.ConvTranspose2d):
        return False
    shape = layer.kernel_size, layer.stride, layer.padding, layer.output_padding, layer.groups
    return shape == ((4, 4), (2, 2), (1, 1), (0, 0), 1)


def _heavy_layers(graph: nn.Module) -> Iterator[tuple[str, nn.Module]]:
    """Not the first and last layers, which cost little and are the most sensitive."""
    for name, module in graph.named_modules():
        if isinstance(module, Attention | FeedForward):
            for own, layer in module.named_children():
                if isinstance(layer, nn.Linear):
                    yield f"{name}.{own}", layer
        is_plain = type(module) is nn.Conv2d and module.groups == 1 and module.in_channels > 3
        if is_plain and not name.endswith("final_layer"):
            yield name, module
