"""k-reciprocal re-ranking (Zhong et al., 2017), on sparse matrices and so without any N x N."""

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from mmvitpose.evaluation.ranking import Distances, chunks


def reranked_distances(
    points: Tensor,
    queries: Tensor,
    gallery: Tensor,
    k1: int = 50,
    k2: int = 15,
    original_weight: float = 0.3,
) -> Distances:
    """`points` (N, D) are all the embeddings, of length 1. The other two are indices into them."""

    def original(rows: slice | Tensor) -> Tensor:
        squares = (2 - 2 * points[rows] @ points.T).clamp_(min=0)
        return squares / squares.amax(1, keepdim=True).clamp(min=1e-12)

    parts, count = chunks(len(points), len(points)), min(max(k1 + 1, k2), len(points))
    nearest = torch.cat([original(part).topk(count, largest=False).indices for part in parts])
    neighbours = nearest.cpu().numpy()

    weights, values = _expanded_neighbours(neighbours, k1), []
    for part in parts:
        own = weights[part]
        rows = np.repeat(np.arange(own.shape[0]), np.diff(own.indptr))
        values.append(original(part).cpu().numpy()[rows, own.indices])
    weights.data = np.exp(-np.concatenate(values))
    weights = csr_array(weights / weights.sum(1).clip(min=1e-12)[:, None])
    if k2 > 1:
        weights = _among(neighbours, k2) @ weights / min(k2, count)
    by_neighbour = weights[gallery.cpu().numpy()].tocsc()

    def overlap(query: int) -> np.ndarray:
        own = slice(*weights.indptr[query : query + 2])
        others = by_neighbour[:, weights.indices[own]]
        least = np.minimum(others.data, np.repeat(weights.data[own], np.diff(others.indptr)))
        return np.bincount(others.indices, least, len(gallery))

    def distances(chunk: slice) -> Tensor:
        shared = torch.from_numpy(np.stack(list(map(overlap, queries[chunk].tolist())))).to(points)
        return torch.lerp(
            1 - shared / (2 - shared), original(queries[chunk])[:, gallery], original_weight
        )

    return distances


def _among(neighbours: np.ndarray, count: int) -> csr_array:
    """Row i is 1 at each of its `count` nearest, itself included."""
    columns = neighbours[:, :count]
    starts = np.arange(len(columns) + 1) * columns.shape[1]
    ones = np.ones(columns.size, np.float32)
    return csr_array((ones, columns.flatten(), starts), shape=(len(columns),) * 2)


def _expanded_neighbours(neighbours: np.ndarray, k1: int) -> csr_array:
    """Mutual neighbours, joined by the closer mutual neighbours of those who mostly agree."""
    wide, close = (
        (among := _among(neighbours, k + 1)).multiply(among.T).tocsr() for k in (k1, round(k1 / 2))
    )
    agreed = (wide @ close.T).multiply(wide).tocsr()
    agreed.data = (agreed.data > 2 / 3 * close.sum(1)[agreed.indices].astype(float)).astype("f4")
    expanded = wide + agreed @ close
    expanded.eliminate_zeros()
    return expanded
