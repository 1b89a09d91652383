from dataclasses import dataclass, field
from typing import Any

import numpy as np

_PER_BOX = ("boxes", "scores", "labels", "track_ids", "keypoints", "keypoint_scores", "embeddings")


@dataclass(repr=False, eq=False)
class Prediction:
    """What was found in one photo or frame, in its own upright pixels.

    What the models do not give is None. If `error` is set, nothing else was found.
    """

    source: str  # the file, or a name for an array
    image: np.ndarray  # (H, W, 3), 8-bit BGR
    frame: int | None = None  # from 0, in a video
    time: float | None = None  # seconds, in a video
    boxes: Any = None  # (N, 4): left, top, right and bottom
    scores: Any = None  # (N,), the boxes' own
    labels: Any = None  # (N,), their classes' names
    track_ids: Any = None  # (N,), from 1 in each video
    keypoints: Any = None  # (N, K, 2)
    keypoint_scores: Any = None  # (N, K)
    embeddings: Any = None  # (N, D), each of length 1
    segments: Any = None  # (H, W), 8-bit: each pixel's index in the model's classes
    extra: dict[str, Any] = field(default_factory=dict)  # plain data, saved as it is
    error: str | None = None
    video: int | None = None  # tells apart the videos of one process

    @classmethod
    def failed(cls, source: str, error: Exception) -> "Prediction":
        return cls(source, np.empty((0, 0, 3), np.uint8), error=str(error))

    @property
    def starts_anew(self) -> bool:
        """Whether nothing before it belongs to the same video."""
        return not self.frame

    def keep(self, chosen: np.ndarray) -> None:
        """Only these boxes, with all that is known of them."""
        for name in _PER_BOX:
            if (values := getattr(self, name)) is not None:
                setattr(self, name, values[chosen])

    def __repr__(self) -> str:
        parts = (
            f"{name}={getattr(value, 'shape', None) or repr(value)}"
            for name, value in vars(self).items()
            if value is not None
        )
        return f"Prediction({', '.join(parts)})"
