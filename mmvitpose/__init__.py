"""Vision transformers for pose estimation, as a plugin for mmpose."""

from typing import TYPE_CHECKING, Any

from mmvitpose import compat
from mmvitpose.errors import InputError

if TYPE_CHECKING:
    from mmvitpose.inference import init_model

__version__ = "0.1.0"
__all__ = ["InputError", "init_model"]

compat.install()


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `--help` does not wait for PyTorch.
    if name == "init_model":
        from mmvitpose.inference import init_model

        return init_model
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
