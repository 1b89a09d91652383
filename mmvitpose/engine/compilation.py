"""`torch.compile` for the part of a model that repeats."""

import inspect
from functools import cache, partial
from typing import Any

import torch
from torch import nn

from mmvitpose.console import say
from mmvitpose.layers import AnyBlock


def compile_blocks(model: nn.Module, options: bool | dict[str, Any]) -> None:
    """Compile the blocks' two branches, which all blocks share. Without a compiler, carry on."""
    if not options:
        return
    options = options if isinstance(options, dict) else {}
    device = next(model.parameters()).device
    try:
        torch.compile(lambda values: values.sin() + 1, **options)(torch.ones(8, device=device))
    except RuntimeError as error:
        say(f"Not compiling: {str(error).strip().splitlines()[0]}")
        return
    compiled = cache(partial(torch.compile, **options))
    for module in model.modules():
        if isinstance(module, AnyBlock) and inspect.isfunction(module.branch):  # still static
            module.branch = compiled(module.branch)  # type: ignore[method-assign]
