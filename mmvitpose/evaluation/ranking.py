"""The standard re-identification protocol, for a chunk of queries at a time."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

CHUNK = 2**24  # distances
Distances = Callable[[slice], Tensor]  # from some queries to the whole gallery; only order counts


class Labels(NamedTuple):
    """Each (N,). A gallery crop of a query's person is ignored if it also has its `view`."""

    person: Tensor
    view: Tensor


class Ranking(NamedTuple):
    """Each (Q,), but for `nearest`. A query without a true match has NaN as its precision."""

    average_precision: Tensor
    first_match: Tensor  # from 0
    nearest: Tensor  # (Q, n) indices into the gallery, without the ignored; -1 past its end


def cosine_distances(queries: Tensor, gallery: Sequence[Tensor]) -> Distances:
    """For embeddings of length 1, in the order of Euclid's. The gallery comes in blocks of rows."""

    def distances(chunk: slice) -> Tensor:
        opposite, sizes = -queries[chunk], list(map(len, gallery))
        found = opposite.new_empty(len(opposite), sum(sizes))
        for part, block in zip(found.split(sizes, 1), gallery, strict=True):
            part.copy_(opposite @ block.T)
        return found

    return distances


def chunks(rows: int, columns: int) -> list[slice]:
    step = max(1, CHUNK // max(columns, 1))
    return [slice(start, start + step) for start in range(0, rows, step)]


def rank(distances: Distances, queries: Labels, gallery: Labels, keep: int = 10) -> Ranking:
    """Equal distances rank in the gallery's order."""

    def ranked(chunk: slice) -> list[Ranking]:
        # The products want many rows at once. Sorting copies them, so it takes fewer.
        rows = [own.chunk(8) for own in (distances(chunk), *(part[chunk] for part in queries))]
        return [
            _rank_chunk(own, Labels(*labels), gallery, keep)
            for own, *labels in zip(*rows, strict=True)
        ]

    parts = [
        own for chunk in chunks(len(queries.person), len(gallery.person)) for own in ranked(chunk)
    ]
    return Ranking(*(torch.cat(values).cpu() for values in zip(*parts, strict=True)))


def _rank_chunk(distances: Tensor, queries: Labels, gallery: Labels, keep: int) -> Ranking:
    rows, columns = (queries.person[:, None] == gallery.person).nonzero().T
    ignored = queries.view[rows] == gallery.view[columns]
    distances[rows[ignored], columns[ignored]] = torch.inf
    rows, columns = rows[~ignored], columns[~ignored]

    counts = rows.bincount(minlength=len(distances))
    slots = torch.arange(len(rows), device=rows.device) - (counts.cumsum(0) - counts)[rows]
    places = distances.new_full((len(distances), max(1, int(counts.max()))), torch.inf)
    places[rows, slots] = _places(distances, rows, columns, slots, places).to(places.dtype)
    places = places.sort().values.double()
    precisions = torch.arange(1, places.shape[1] + 1, device=rows.device) / (places + 1)
    nearest = distances.topk(min(keep, distances.shape[1]), largest=False)
    shown = nearest.indices.where(nearest.values < torch.inf, -1)
    return Ranking(precisions.sum(1) / counts, places[:, 0], shown)


def _places(
    distances: Tensor, rows: Tensor, columns: Tensor, slots: Tensor, like: Tensor
) -> Tensor:
    """How many of the gallery come before each true match. `slots` number those of each row."""
    # Sorting values alone is far cheaper than sorting indices, above all in NumPy on a CPU.
    ordered = torch.from_numpy(np.sort(distances)) if distances.is_cpu else distances.sort().values
    own = torch.zeros_like(like).index_put_((rows, slots), distances[rows, columns])
    nearer, as_near = (
        torch.searchsorted(ordered, own, side=side)[rows, slots] for side in ("left", "right")
    )
    order = torch.arange(distances.shape[1], device=rows.device)
    for tied in (as_near - nearer > 1).nonzero()[:, 0].split(len(distances)):
        equal = distances[rows[tied]] == distances[rows[tied], columns[tied], None]
        nearer[tied] += (equal & (order < columns[tied, None])).sum(1)
    return nearer
