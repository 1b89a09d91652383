"""Fitting a run into the device's memory."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from typing import Any

from torch import nn
from torch.utils.checkpoint import checkpoint

from mmvitpose.errors import InputError
from mmvitpose.layers import AnyBlock

LESS_MEMORY_IN_TRAINING = (
    "Lower `--batch-size`, and keep the total batch with `--cfg-options "
    "optim_wrapper.accumulative_counts=N`; or add `activation_checkpointing=True` there."
)


def checkpoint_activations(model: nn.Module, which: bool | str | Sequence[str]) -> None:
    """Recompute modules in the backward pass: every block if `which` is True, or those named."""
    if isinstance(which, bool):
        modules = [module for module in model.modules() if which and isinstance(module, AnyBlock)]
        if which and not modules:
            raise InputError("The model has no blocks. List modules in `activation_checkpointing`.")
    else:
        names = [which] if isinstance(which, str) else which
        modules = [model.get_submodule(name) for name in names]  # type: ignore[misc]
    for module in modules:
        options = dict(use_reentrant=False, context_fn=partial(_both_passes, module))
        module.forward = partial(checkpoint, module.forward, **options)  # type: ignore[method-assign]


def _both_passes(module: nn.Module) -> tuple[AbstractContextManager, AbstractContextManager]:
    return nullcontext(), _keeping_statistics(module)


@contextmanager
def _keeping_statistics(module: nn.Module) -> Iterator[None]:
    """A BatchNorm that runs again must not count its batch again."""
    norms: list[Any] = [part for part in module.modules() if hasattr(part, "running_mean")]
    before = [(norm.momentum, norm.num_batches_tracked) for norm in norms]
    for norm in norms:
        norm.momentum, norm.num_batches_tracked = 0.0, None
    try:
        yield
    finally:
        for norm, (momentum, count) in zip(norms, before, strict=True):
            norm.momentum, norm.num_batches_tracked = momentum, count
