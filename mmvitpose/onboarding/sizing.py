"""How long to train, and at what size, on this machine."""

import math

from mmengine.device import get_device

from mmvitpose.engine.hardware import cores_per_process
from mmvitpose.engine.precision import Precision


def on_gpu() -> bool:
    return get_device() == "cuda"


def samples_to_see(count: int, epochs: int, least: int, per_core_hour: int) -> float:
    """`epochs` of them, or `least` if that is more; on a CPU, no more than about an hour's worth.

    `per_core_hour` is the method's rough speed in float32.
    """
    if on_gpu():
        return max(3 * epochs * count, 5 * least)
    speed = cores_per_process() ** 0.8 * (
        1 if Precision.choose("auto", "cpu").name == "fp32" else 2.5
    )
    return max(least, min(epochs * count, per_core_hour * speed))


def shape_for(aspect: float, area: float, unit: int) -> tuple[int, int]:
    """(height, width) in whole `unit`s, for a width over height of `aspect`, from 1:3 to 3:1."""
    aspect = min(3, max(1 / 3, aspect))
    height, width = (
        max(2, round(math.sqrt(area * own) / unit)) * unit for own in (1 / aspect, aspect)
    )
    return height, width
