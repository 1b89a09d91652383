"""What the hardware can do, and how much of it a model needs."""

import time
from functools import cache
from typing import Any

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

from benchmarks.contenders import DEVICE
from benchmarks.probes import now
from mmvitpose.engine.precision import DTYPES
from mmvitpose.layers.linear import Linear


@cache
@torch.no_grad()
def peak_flops(precision: str) -> float:
    """The best rate of a large matrix product over two seconds."""
    side = 8192 if DEVICE == "cuda" else 2048
    matrix = torch.randn(side, side, device=DEVICE, dtype=DTYPES[precision])
    layer = Linear(side, side, device=DEVICE, dtype=DTYPES[precision])
    deadline, best = time.time() + 2, 0.0
    while (start := now()) < deadline or not best:
        layer(matrix)
        best = max(best, 2 * side**3 / (now() - start))
    return best


def flops_per_person(model: Any, stage: str) -> float:
    """The least work for the result: both flip passes, or a step without the dropped paths."""
    images = torch.zeros(1, 3, 256, 192)
    with sdpa_kernel(SDPBackend.MATH):  # the fused CPU kernel is not counted
        with FlopCounterMode(display=False) as encoder:
            features = model.backbone(images)
        with FlopCounterMode(display=False) as decoder:
            model.head(features)
    if stage == "test":
        return 2 * (encoder.get_total_flops() + decoder.get_total_flops())
    kept = 1 - model.cfg.model.backbone.get("drop_path_rate", 0) / 2
    return 3 * (kept * encoder.get_total_flops() + decoder.get_total_flops())
