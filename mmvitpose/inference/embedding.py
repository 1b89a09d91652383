"""Re-identification in Python: crops to embeddings, and the nearest of a gallery."""

from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import ArrayLike

from mmvitpose.errors import InputError
from mmvitpose.evaluation.ranking import chunks
from mmvitpose.inference.crops import Photo, as_pixels, build_pipeline, check_ready
from mmvitpose.models import ReID
from mmvitpose.models.reid.cameras import Camera
from mmvitpose.structures import collate


@torch.no_grad()
def embed(
    model: Any,
    crops: Iterable[Photo],
    cameras: Sequence[Camera] | Camera = None,
    batch_size: int = 32,
) -> np.ndarray:
    """(N, D), each of length 1, for files or 8-bit BGR pixels that show one person each.

    `cameras` names the camera of each crop, or of all, as the training data did. Without one, the
    mean of those is used.
    """
    if not isinstance(model, ReID):
        raise InputError(f"{type(model).__name__} is no re-identification model.")
    check_ready(model)
    is_one = isinstance(crops, str | Path) or getattr(crops, "ndim", 0) == 3
    listed: list[Any] = [crops] if is_one else list(crops)
    names = np.asarray(cameras).tolist() if np.asarray(cameras).ndim else [cameras] * len(listed)
    if len(names) != len(listed):
        raise InputError(f"There are {len(listed)} crops, but {len(names)} cameras.")
    if batch_size < 1:
        raise InputError(f"`batch_size` must be above 0, not {batch_size}.")
    pipeline, pairs = build_pipeline(model), zip(listed, names, strict=True)
    samples = (pipeline(dict(img=as_pixels(crop), camera=name)) for crop, name in pairs)
    vectors = np.empty((len(listed), model.embedding_width), np.float32)
    for start in range(0, len(listed), batch_size):
        found = model.test_step(collate(list(islice(samples, batch_size))))
        vectors[start : start + batch_size] = [crop["embedding"] for crop in found]
    return vectors


def search(
    queries: ArrayLike, gallery: ArrayLike, count: int = 10
) -> tuple[np.ndarray, np.ndarray]:
    """For each query, the indices (Q, count) of the nearest embeddings, and their distances.

    Those are Euclid's between embeddings of length 1, so from 0 to 2. No camera is left out.
    """
    asking, known = (
        torch.from_numpy(np.ascontiguousarray(np.atleast_2d(part), np.float32))
        for part in (queries, gallery)
    )
    if asking.shape[1:] != known.shape[1:] or known.ndim != 2:
        raise InputError(
            f"The queries are {tuple(asking.shape)} and the gallery {tuple(known.shape)}. Both "
            "must be rows of embeddings from one model."
        )
    if count < 1:
        raise InputError(f"`count` must be above 0, not {count}.")
    count, lengths = min(count, len(known)), known.norm(dim=1).clamp(min=1e-12)
    indices, cosines = (
        torch.empty(len(asking), count, dtype=torch.int64),
        torch.empty(len(asking), count),
    )
    for chunk in chunks(len(asking), len(known)):
        cosines[chunk], indices[chunk] = (F.normalize(asking[chunk]) @ known.T / lengths).topk(
            count
        )
    return indices.numpy(), (2 - 2 * cosines).clamp(min=0).sqrt().numpy()
