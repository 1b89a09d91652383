"""Mixed precision, applied around a model and never inside it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import torch
from mmengine.optim import OptimWrapper
from mmengine.utils import apply_to
from torch import Tensor, nn

from mmvitpose.errors import InputError
from mmvitpose.registry import OPTIM_WRAPPERS

DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}


@dataclass(frozen=True)
class Precision:
    name: str
    device_type: str

    @classmethod
    def choose(cls, name: str, device_type: str) -> Self:
        if name == "auto":
            return cls(_fastest(device_type), device_type)
        if name not in DTYPES:
            raise InputError(f"`precision` is auto, fp32, bf16 or fp16, not {name!r}.")
        return cls(name, device_type)

    def autocast(self) -> torch.autocast:
        enabled = self.name != "fp32"
        return torch.autocast(self.device_type, DTYPES[self.name] if enabled else None, enabled)


def _fastest(device_type: str) -> str:
    """Emulated half precision is slower than float32, so only real instructions count."""
    if device_type == "cuda":
        return "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp16"
    return (
        "bf16"
        if device_type == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16")
        else "fp32"
    )


def widen_stock_head(model: Any, precision: Precision) -> None:
    """mmpose's heads hand their outputs to NumPy, which has no bf16."""
    is_stock = hasattr(model, "head") and not getattr(model, "has_batched_head", False)
    if is_stock and precision.name != "fp32":
        # A forward hook would not do: those heads call `forward` directly.
        model.head.forward = partial(_widened, model.head.forward)


def _widened(forward: Callable, *args: Any, **options: Any) -> Any:
    def is_half(value: Any) -> bool:
        return isinstance(value, Tensor) and value.dtype in (torch.bfloat16, torch.float16)

    return apply_to(forward(*args, **options), is_half, Tensor.float)


@OPTIM_WRAPPERS.register_module()
class PrecisionOptimWrapper(OptimWrapper):
    """mmengine's `AmpOptimWrapper` for any device. Only fp16 needs its loss scaled."""

    def __init__(self, precision: str, device_type: str, **options: Any) -> None:
        super().__init__(**options)
        self.precision = Precision(precision, device_type)
        self.scaler = torch.amp.GradScaler(device_type, enabled=precision == "fp16")
        if self.clip_grad_kwargs:
            self.clip_func([], **self.clip_grad_kwargs)  # a misspelt option fails now

    @contextmanager
    def optim_context(self, model: nn.Module) -> Iterator[None]:
        with super().optim_context(model), self.precision.autocast():
            yield

    def backward(self, loss: Tensor, **options: Any) -> None:
        super().backward(self.scaler.scale(loss), **options)

    def step(self, **options: Any) -> None:
        if self.clip_grad_kwargs:
            self.scaler.unscale_(self.optimizer)
            # mmengine's own clipping waits for the GPU, to log the norm.
            groups = self.optimizer.param_groups
            self.clip_func(
                [p for group in groups for p in group["params"]], **self.clip_grad_kwargs
            )
        self.scaler.step(self.optimizer, **options)
        self.scaler.update()

    def state_dict(self) -> dict[str, Any]:
        return {**self.optimizer.state_dict(), "scaler": self.scaler.state_dict()}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Restore the moments. Rates and decays stay as the config has them."""
        groups = self.optimizer.state_dict()["param_groups"]
        stored = state_dict["param_groups"]
        shapes = [p.shape for group in self.optimizer.param_groups for p in group["params"]]
        # Fused optimisers check no shapes, and a position table is resized as it loads.
        if [group["params"] for group in groups] != [group["params"] for group in stored] or any(
            isinstance(value, Tensor) and value.ndim and value.shape != shapes[index]
            for index, state in state_dict["state"].items()
            for value in state.values()
        ):
            raise InputError(
                "The checkpoint's optimiser has other groups or shapes than this config's, "
                "so the run cannot be resumed. Use the config that started it."
            )
        self.optimizer.load_state_dict({"state": state_dict["state"], "param_groups": groups})
        if state_dict["scaler"]:
            self.scaler.load_state_dict(state_dict["scaler"])
