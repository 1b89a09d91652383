"""Vision transformers for pose, re-identification, segmentation and detection, for mmpose."""

from typing import TYPE_CHECKING, Any

from mmvitpose import compat
from mmvitpose.errors import InputError

if TYPE_CHECKING:
    from mmvitpose.inference import (
        Prediction,
        Predictor,
        VideoDetector,
        embed,
        explain,
        init_model,
        search,
        segment,
    )

__version__ = "0.1.0"
__all__ = [
    "InputError",
    "Prediction",
    "Predictor",
    "VideoDetector",
    "embed",
    "explain",
    "init_model",
    "search",
    "segment",
]

compat.install()


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `--help` does not wait for PyTorch.
    if name in __all__:
        from mmvitpose import inference

        return getattr(inference, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
