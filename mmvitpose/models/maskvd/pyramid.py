from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from mmvitpose.errors import InputError
from mmvitpose.registry import MODELS

_STRIDES = (4, 8, 16, 32, 64)


class Doubling(nn.Module):
    """A 2x2 transposed convolution on (B, H, W, C), as the one product that it is."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.spread = nn.Linear(width, 4 * (width // 2), bias=False)
        self.bias = nn.Parameter(torch.zeros(width // 2))

    def forward(self, cells: Tensor) -> Tensor:
        batch, rows, columns, _ = cells.shape
        spread = F.linear(cells, self.spread.weight, self.bias.repeat(4))
        blocks = spread.view(batch, rows, columns, 2, 2, -1).transpose(2, 3)
        return blocks.reshape(batch, 2 * rows, 2 * columns, -1)


class Level(nn.Module):
    """Up to stride 16, `lateral` makes each token's cells from that token alone."""

    def __init__(self, stride: int, width: int, out_channels: int) -> None:
        super().__init__()
        self.stride = stride
        layers: list[nn.Module] = [Doubling(width)] if stride < 16 else []
        if stride == 4:
            layers += [nn.LayerNorm(width // 2, eps=1e-6), nn.GELU(), Doubling(width // 2)]
        self.enlarge = nn.Sequential(*layers)
        self.reduce = nn.Linear(width * min(stride, 16) // 16, out_channels, bias=False)
        self.reduce_norm = nn.LayerNorm(out_channels, eps=1e-6)
        self.smooth = nn.Conv2d(out_channels, out_channels, 3, padding=1, bias=False)
        self.smooth_norm = nn.LayerNorm(out_channels, eps=1e-6)

    def lateral(self, tokens: Tensor) -> Tensor:
        """Channels last, as is the result."""
        if self.stride > 16:
            tokens = F.max_pool2d(tokens.permute(0, 3, 1, 2), 2).permute(0, 2, 3, 1)
        return self.reduce_norm(self.reduce(self.enlarge(tokens)))

    def lateral_macs(self, tokens: int) -> int:
        steps = [layer.spread for layer in self.enlarge if isinstance(layer, Doubling)]
        spreading = sum(4**index * step.weight.numel() for index, step in enumerate(steps))
        return tokens * spreading + tokens * 256 // self.stride**2 * self.reduce.weight.numel()

    def forward(self, lateral: Tensor) -> Tensor:
        """(B, C, H, W), from what `lateral` gave."""
        smoothed = self.smooth(lateral.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
        return self.smooth_norm(smoothed).permute(0, 3, 1, 2)


@MODELS.register_module()
class SimplePyramid(nn.Module):
    """ViTDet's: a map for each of `strides`, all made from the encoder's last one."""

    def __init__(
        self, in_channels: int, out_channels: int = 256, strides: Sequence[int] = _STRIDES
    ) -> None:
        super().__init__()
        self.strides = tuple(strides)
        runs = [_STRIDES[first:last] for first in range(3) for last in range(3, 6)]
        if self.strides not in runs:
            raise InputError(f"The pyramid's `strides` are a run of {_STRIDES} that includes 16.")
        self.out_channels = out_channels
        self.levels = nn.ModuleList(
            Level(stride, in_channels, out_channels) for stride in strides if stride < 64
        )

    def with_top(self, maps: Sequence[Tensor]) -> tuple[Tensor, ...]:
        return (*maps, maps[-1][..., ::2, ::2]) if 64 in self.strides else tuple(maps)

    def forward(self, features: Sequence[Tensor]) -> tuple[Tensor, ...]:
        tokens = features[-1].permute(0, 2, 3, 1)
        return self.with_top([level(level.lateral(tokens)) for level in self.levels])  # type: ignore[operator]
