"""Fitting a run into the device's memory."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial

import torch
from torch import nn
from torch.utils.checkpoint import checkpoint

from mmvitpose.errors import InputError
from mmvitpose.layers import Block


def checkpoint_activations(model: nn.Module, which: bool | str | Sequence[str]) -> None:
    """Recompute modules in the backward pass: every block if `which` is True, or those named."""
    if isinstance(which, bool):
        modules = [module for module in model.modules() if which and isinstance(module, Block)]
        if which and not modules:
            raise InputError("The model has no blocks. List modules in `activation_checkpointing`.")
    else:
        names = [which] if isinstance(which, str) else which
        modules = [model.get_submodule(name) for name in names]  # type: ignore[misc]
    for module in modules:
        module.forward = partial(checkpoint, module.forward, use_reentrant=False)  # type: ignore[method-assign]


@contextmanager
def explain_out_of_memory() -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError as error:
        raise InputError(
            "The GPU ran out of memory. Lower `--batch-size`; in training, keep the total batch "
            "with `--cfg-options optim_wrapper.accumulative_counts=N`, or add "
            "`activation_checkpointing=True` there."
        ) from error
