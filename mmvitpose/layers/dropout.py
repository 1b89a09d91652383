"""Dropout with cheaper draws on a CPU, where PyTorch's take a tenth of a TransPose step."""

import math
from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor


@torch.compiler.disable
def draw_kept(shape: Sequence[int], rate: float) -> Tensor:
    """On the host: False at `rate`, to 16 bits. It follows PyTorch's seed."""
    count, seed = math.prod(shape), int(torch.randint(2**62, (), device="cpu"))
    draws = np.random.SFC64(seed).random_raw(-(-count // 4)).view(np.uint16)[:count]
    return torch.from_numpy(draws >= int(rate * 2**16)).view(*shape)


def drop(values: Tensor, rate: float) -> Tensor:
    if not (rate and values.is_cpu):
        return F.dropout(values, rate)
    return (values * draw_kept(values.shape, rate)).div_(1 - rate)
