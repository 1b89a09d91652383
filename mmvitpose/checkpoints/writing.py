"""Our checkpoint format: tensors and plain data, written atomically. See docs/checkpoints.md."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from mmvitpose import __version__
from mmvitpose.errors import InputError
from mmvitpose.files import atomic_write

FORMAT_KEY = "mmvitpose_format"
FORMAT_VERSION = 1


def new_checkpoint(
    model: nn.Module, config: Mapping[str, Any], dataset_meta: Mapping[str, Any]
) -> dict[str, Any]:
    """All that it takes to rebuild and run `model`."""
    backbone = getattr(model, "backbone", None)
    return {
        FORMAT_KEY: FORMAT_VERSION,
        "state_dict": model.state_dict(),
        "config": config,
        "meta": {
            "version": __version__,
            "num_heads": getattr(backbone, "num_heads", None),
            "decoder_num_heads": getattr(getattr(model, "mae_decoder", None), "num_heads", None),
            "structure": getattr(backbone, "structure", dict)(),
            "model_structure": getattr(model, "structure", dict)(),
            "dataset_meta": dataset_meta,
        },
    }


def to_plain(value: Any) -> Any:
    """A copy that `torch.load(weights_only=True)` accepts, with its tensors on the CPU."""
    if isinstance(value, Tensor):
        return value.detach().cpu()
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, Mapping):
        return {to_plain(key): to_plain(item) for key, item in value.items()}
    if isinstance(value, tuple):
        return tuple(map(to_plain, value))
    if isinstance(value, list | set | range):
        return list(map(to_plain, value))
    if value is None or type(value) in (bool, int, float, str):
        return value
    return getattr(value, "__name__", None) or str(value)  # a class in a config, or a path


def write_checkpoint(content: Mapping[str, Any], path: Path) -> None:
    with atomic_write(path) as file:
        try:
            torch.save(to_plain(content), file)
        except RuntimeError as error:  # how PyTorch's zip writer reports a failed write
            raise InputError(f"Cannot write {path}. Is the disk full?") from error
