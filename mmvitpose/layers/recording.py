"""Look into a model's attention without changing how it runs."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from torch import nn

from mmvitpose.errors import InputError
from mmvitpose.layers.attention import Attention
from mmvitpose.layers.attention_matrix import AttentionMatrix


@contextmanager
def record_attention(model: nn.Module) -> Iterator[list[AttentionMatrix]]:
    """A list that gains a matrix as each `Attention` of `model` first runs, for the first sample.

    The layers still use their fused kernels, so their results stay the same to the last bit.
    """
    matrices: list[AttentionMatrix] = []
    waiting = {module for module in model.modules() if isinstance(module, Attention)}

    @torch.no_grad()
    def record(layer: Attention, args: tuple, inputs: dict[str, Any]) -> None:
        if layer in waiting:
            waiting.remove(layer)
            matrices.append(layer.matrix(*args, **inputs))

    with ExitStack() as hooks:
        for layer in waiting:
            _check_described(type(layer))
            hooks.enter_context(layer.register_forward_pre_hook(record, with_kwargs=True))
        yield matrices


def _check_described(kind: type) -> None:
    latest = next(
        base for base in kind.__mro__ if vars(base).keys() & {"forward", "attend", "matrix"}
    )
    if "matrix" not in vars(latest):
        raise InputError(
            f"{latest.__name__} changes how tokens are mixed, so it must define `matrix` too."
        )
