"""What a model attended to in one crop, as maps over that crop."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import torch

from mmvitpose.errors import InputError, check_choice, first_few, suggestion
from mmvitpose.layers import AttentionMatrix, Cells

AREAS = ("dependency", "affected")
Query = str | Sequence[float]  # a keypoint's name, or (x, y) in the photo's pixels
Layer = int | Literal["all"]


@dataclass(repr=False)
class Explanation:
    """The attention of every layer, averaged over heads. A map is computed when it is asked for."""

    crop: np.ndarray  # (H, W, 3), 8-bit BGR, as the model saw it
    corners: np.ndarray  # (2, 2), the crop's first and last pixel in the photo
    grid: tuple[int, int]  # rows and columns of tokens
    cells: Cells
    matrices: list[AttentionMatrix]  # the grid's tokens come first, row by row
    names: list[str] = field(default_factory=list)  # of the keypoints
    keypoints: np.ndarray = field(default_factory=lambda: np.zeros((0, 2)))  # in the photo's pixels
    scores: np.ndarray = field(default_factory=lambda: np.zeros(0))  # (K,)
    skeleton: dict[str, Any] = field(default_factory=dict)  # the dataset's mmpose metainfo
    off_grid: dict[str, int] = field(default_factory=dict)  # other tokens to ask for, by name
    title: str = ""  # tells it from another model's
    featured: list[str] | None = None  # the subjects to draw by default, if not all
    painted: np.ndarray | None = None  # the crop under its predicted classes

    @property
    def subjects(self) -> list[str]:
        """All that can be asked for by name."""
        return [*self.names, *self.off_grid]

    def dependency(
        self, queries: Sequence[Query] | None = None, layer: Layer = -1, threshold: float = 0.0
    ) -> np.ndarray:
        """Where each query drew its evidence from: its row of the attention matrix."""
        return self.area("dependency", queries, layer, threshold)

    def affected(
        self, queries: Sequence[Query] | None = None, layer: Layer = -1, threshold: float = 0.0
    ) -> np.ndarray:
        """Which places drew on each query: its column of the attention matrix."""
        return self.area("affected", queries, layer, threshold)

    def area(
        self,
        kind: str,
        queries: Sequence[Query] | None = None,
        layer: Layer = -1,
        threshold: float = 0.0,
    ) -> np.ndarray:
        """Maps (queries, rows, columns), with the values up to `threshold` set to 0.

        The queries default to all `subjects`. `layer="all"` puts the layers in front as an axis.
        """
        check_choice("The area", kind, AREAS)
        check_choice("The layer", layer, ["all", *range(-len(self.matrices), len(self.matrices))])
        tokens = torch.from_numpy(self.tokens(queries)).to(self.matrices[0].query.device)
        maps = [
            matrix.rows(tokens) if kind == "dependency" else matrix.columns(tokens)
            for matrix in (self.matrices if layer == "all" else [self.matrices[layer]])
        ]
        on_grid = torch.stack(maps)[..., : self.grid[0] * self.grid[1]].unflatten(2, self.grid)
        kept = on_grid.where(on_grid > threshold, 0).cpu().numpy()
        return kept if layer == "all" else kept[0]

    def tokens(self, queries: Sequence[Query] | None = None) -> np.ndarray:
        """The index of the token under each query. A keypoint off the grid takes the nearest."""
        queries = self._listed(queries)
        cells = (np.nan_to_num(self.locate(queries)) + 0.5 - self.cells.origin) // self.cells.stride
        column, row = cells.clip(0, np.subtract(self.grid[::-1], 1)).astype(np.int64).T
        tokens = row * self.grid[1] + column
        for index, query in enumerate(queries):
            if isinstance(query, str) and query in self.off_grid:
                tokens[index] = self.off_grid[query]
        return tokens

    def locate(self, queries: Sequence[Query] | None = None) -> np.ndarray:
        """(queries, 2), in the crop's pixels. A token that has no place is at NaN."""
        points = [self._point(query) for query in self._listed(queries)]
        first, last = self.corners
        span = np.subtract(self.crop.shape[1::-1], 1)
        return (np.reshape(points, (-1, 2)) - first) / (last - first) * span

    def contains(self, point: Sequence[float]) -> bool:
        return bool(np.all((point >= self.corners[0] - 0.5) & (point <= self.corners[1] + 0.5)))

    def _listed(self, queries: Sequence[Query] | None) -> Sequence[Query]:
        return (
            self.subjects if queries is None else [queries] if isinstance(queries, str) else queries
        )

    def _point(self, query: Query) -> np.ndarray:
        if isinstance(query, str):
            if query in self.off_grid:
                return np.full(2, np.nan)
            if query not in self.names:
                hint = (
                    suggestion(query, self.subjects) or f" It has {first_few(self.subjects, 20)}."
                )
                raise InputError(
                    f"The model has no {'keypoint' if self.names else 'token'} `{query}`.{hint}"
                )
            return self.keypoints[self.names.index(query)]
        if np.shape(query) != (2,):
            raise InputError(f"A query is a keypoint's name or a point (x, y), not {query!r}.")
        if not self.contains(query):
            (left, top), (right, bottom) = self.corners
            raise InputError(
                f"The point ({query[0]:g}, {query[1]:g}) is outside the crop, which spans x from "
                f"{left:.0f} to {right:.0f} and y from {top:.0f} to {bottom:.0f} in the photo."
            )
        return np.asarray(query, np.float64)
