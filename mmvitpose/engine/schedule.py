"""The learning rate: for the real batch, in whole steps, and at any point of a run."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from mmengine.optim import OptimWrapper

from mmvitpose.config.overrides import SCHEDULE_KEYS
from mmvitpose.console import say


def scale_learning_rate(
    wrapper: OptimWrapper, total_batch: int, base_batch_size: int, enable: bool | None = None
) -> None:
    """By the square root for Adam; linearly for other optimisers, or where `enable` is True."""
    lr, ratio = wrapper.defaults["lr"], total_batch / base_batch_size
    if ratio == 1 or enable is False:
        say(f"Learning rate: {lr:.3g}.")
        return
    linear = enable or not isinstance(wrapper.optimizer, torch.optim.Adam | torch.optim.AdamW)
    factor = ratio if linear else math.sqrt(ratio)
    for group in wrapper.param_groups:
        group["lr"] *= factor
    rule = "linearly" if linear else "by the square root"
    say(
        f"Learning rate: {lr * factor:.3g}, scaled {rule} "
        f"from {lr:.3g} at batch {base_batch_size} to batch {total_batch}."
    )


def in_whole_steps(scheduler: dict[str, Any], epoch_length: int, accumulation: int) -> dict:
    """Round a scheduler's turning points to batches. mmengine skips a milestone that is not one."""
    scheduler = dict(scheduler)
    if scheduler.pop("convert_to_iter_based", False):
        unit = epoch_length
    elif not scheduler.get("by_epoch", True):
        unit = accumulation  # a config counts optimiser steps, and mmengine batches
    else:
        return scheduler
    scheduler["by_epoch"] = False
    for key in scheduler.keys() & SCHEDULE_KEYS:
        value, least = scheduler[key], 0 if key == "begin" else 1
        if isinstance(value, list | tuple):
            scheduler[key] = [max(least, round(item * unit)) for item in value]
        else:
            scheduler[key] = max(least, round(value * unit))
    if "end" in scheduler:  # a warm-up of one step would never leave its first value
        scheduler["end"] = max(scheduler["end"], scheduler.get("begin", 0) + 2)
    return scheduler


def replay(
    schedulers: Sequence[Any], steps: int, epoch_length: int, validations: Sequence[dict]
) -> None:
    """Advance new schedulers by `steps`. Unlike stored state, this also fits a changed schedule."""
    metrics = {entry["epoch"]: entry for entry in validations}
    for step in range(1, steps + 1):
        epoch, position = divmod(step, epoch_length)
        for scheduler in schedulers:
            if not scheduler.by_epoch:
                scheduler.step()
        for scheduler in schedulers if position == 0 else ():
            if scheduler.by_epoch:
                scheduler.step()
                if getattr(scheduler, "need_val_args", False) and epoch in metrics:
                    scheduler.step(metrics[epoch])
