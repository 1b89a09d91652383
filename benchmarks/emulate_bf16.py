"""Run `train` or `test` with bf16's rounding on a CPU without bf16, to measure accuracy alone.

python -m benchmarks.emulate_bf16 test CONFIG CHECKPOINT [options]
"""

import sys
from typing import Any

import torch
from mmengine.utils import apply_to
from torch.utils._python_dispatch import TorchDispatchMode

from mmvitpose.cli import main

_PRODUCTS = ("mm", "addmm", "bmm", "convolution", "convolution_backward")


def _cast(values: Any, old: torch.dtype, new: torch.dtype) -> Any:
    return apply_to(values, lambda value: getattr(value, "dtype", None) == old, lambda t: t.to(new))


class WideProducts(TorchDispatchMode):
    """Multiply bf16 values, add them up in float32 and round the sum, as the hardware does.

    PyTorch's own fallback is fifty times slower.
    """

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func.overloadpacket.__name__ not in _PRODUCTS or args[0].dtype != torch.bfloat16:
            return func(*args, **kwargs or {})
        result = func(*_cast(args, torch.bfloat16, torch.float32), **kwargs or {})
        return _cast(result, torch.float32, torch.bfloat16)


if __name__ == "__main__":
    with WideProducts():
        main([*sys.argv[1:], "--precision", "bf16"])
