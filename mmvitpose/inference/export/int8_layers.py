"""Layers that trace to ONNX's quantise and dequantise steps, which runtimes fuse into int8 kernels.

In PyTorch itself, they give no answers.
"""

from dataclasses import dataclass
from typing import Any, Self

import torch
import torch.nn.functional as F
from torch import Tensor, nn

# Without VNNI, x86 adds two products in 16 bits, which weights of all 8 bits can overflow.
_WEIGHT_LIMIT = 63
_SHARES = (0.25, 0.5, 0.625, 0.75, 0.875)


@dataclass(frozen=True)
class Channels:
    """What each channel held during calibration."""

    low: Tensor
    high: Tensor
    mean: Tensor
    mean_square: Tensor
    count: int

    @classmethod
    def of(cls, values: Tensor, axis: int) -> Self:
        rows = values.movedim(axis, -1).flatten(0, -2)
        return cls(rows.amin(0), rows.amax(0), rows.mean(0), rows.square().mean(0), len(rows))

    def join(self, other: "Channels") -> "Channels":
        count = self.count + other.count
        return Channels(
            self.low.minimum(other.low),
            self.high.maximum(other.high),
            self.mean.lerp(other.mean, other.count / count),
            self.mean_square.lerp(other.mean_square, other.count / count),
            count,
        )

    def times(self, gain: Tensor) -> "Channels":
        low, high, mean = (own * gain for own in (self.low, self.high, self.mean))
        return Channels(low, high, mean, self.mean_square * gain**2, self.count)

    @property
    def floor(self) -> Tensor:
        return self.low.min().clamp(max=0)

    @property
    def step(self) -> Tensor:
        """Between two of the 256 values that all channels share."""
        return ((self.high.max().clamp(min=0) - self.floor) / 255).clamp(min=1e-8)


class Rounded(nn.Module):
    """To 8 bits and back."""

    def __init__(self, seen: Channels) -> None:
        super().__init__()
        self.step, self.zero = seen.step, (-seen.floor / seen.step).round().byte()

    def forward(self, values: Tensor) -> Tensor:
        whole = _onnx("QuantizeLinear", torch.uint8, values, self.step, self.zero)
        return _onnx("DequantizeLinear", torch.float32, whole, self.step, self.zero)


class Int8Layer(nn.Module):
    """A linear layer or a convolution, with a step for each output channel's weights.

    Only a convolution needs its `outputs`.
    """

    def __init__(self, layer: Any, inputs: Channels, outputs: Channels | None = None) -> None:
        super().__init__()
        self.layer, self.is_linear = layer, isinstance(layer, nn.Linear)
        self.weight, self.bias = layer.weight, layer.bias  # attention also reads them directly
        weight = layer.weight
        self.gain = _best_gain(weight, inputs) if self.is_linear else None
        if self.gain is not None:
            weight, inputs = weight / self.gain, inputs.times(self.gain)
        self.entry, self.exit = Rounded(inputs), Rounded(outputs) if outputs else nn.Identity()

        rows, self.steps = weight.flatten(1), _weight_steps(weight)
        whole = (rows / self.steps[:, None]).round()
        self.whole, self.zeros = whole.view(weight.shape).char(), self.steps.mul(0).char()
        # The rounding's mean effect is known, so the bias takes it back.
        error = (rows - whole * self.steps[:, None]).view(*weight.shape[:2], -1).sum(2)
        bias = error @ inputs.mean + (0 if self.bias is None else self.bias)
        self.bias_steps = inputs.step * self.steps
        self.whole_bias = (bias / self.bias_steps).round().clamp(-(2**30), 2**30).int()

    def forward(self, values: Tensor) -> Tensor:
        weight = _onnx(
            "DequantizeLinear", torch.float32, self.whole, self.steps, self.zeros, axis=0
        )
        bias = _onnx("DequantizeLinear", torch.float32, self.whole_bias, self.bias_steps, axis=0)
        if not self.is_linear:  # ONNX Runtime has no int8 convolution with a float result
            return self.exit(self.layer._conv_forward(self.entry(values), weight, bias))
        values = values if self.gain is None else values * self.gain
        # On a matrix, the bias joins the product's own kernel.
        mixed = F.linear(self.entry(values.flatten(0, -2)), weight, bias)
        return mixed.unflatten(0, values.shape[:-1])


def _onnx(name: str, dtype: torch.dtype, values: Tensor, *rest: Tensor, **options: Any) -> Tensor:
    return torch.onnx.ops.symbolic(name, (values, *rest), options, dtype=dtype, shape=values.shape)


def _weight_steps(weight: Tensor) -> Tensor:
    return (weight.flatten(1).abs().amax(1) / _WEIGHT_LIMIT).clamp(min=1e-5)


def _best_gain(weight: Tensor, inputs: Channels) -> Tensor | None:
    """A factor for each input channel, which the weights then undo, or None if none is worth it.

    A transformer has a few channels far larger than the rest. As in SmoothQuant, a share of that
    range moves into the weights. The share is the one with the least expected rounding noise.
    """

    def noise(gain: Tensor) -> float:
        moved, seen = weight / gain, inputs.times(gain)
        variance = (seen.mean_square - seen.mean**2).sum()
        return float(
            seen.step**2 * moved.square().sum() + variance * _weight_steps(moved).square().sum()
        )

    spread = inputs.high.maximum(-inputs.low).clamp(min=1e-3)
    size = weight.abs().amax(0).clamp(min=1e-3)
    gains = [size ** (1 - share) / spread**share for share in _SHARES]
    best = min((own / own.median() for own in gains), key=noise)
    return best if noise(best) < noise(torch.ones_like(best)) / 2 else None
