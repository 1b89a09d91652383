"""Ways to deal a sequence of patches into equal groups. Patches left over are in none."""

from dataclasses import dataclass
from typing import Literal

import torch
import torch.nn.functional as F
from torch import Tensor


@dataclass(frozen=True)
class Grouping:
    """`stripes` are runs of patches, and `jigsaw` shuffles them first, in one fixed way.

    With `cluster`, each group samples all of an image's K-means clusters, so that no occluder can
    fill one.
    """

    kind: Literal["cluster", "jigsaw", "stripes"] = "cluster"
    groups: int = 4
    clusters: int = 4
    rounds: int = 10
    shift: int = 5

    def __post_init__(self) -> None:
        if self.kind not in ("cluster", "jigsaw", "stripes"):
            raise ValueError(f"a grouping is cluster, jigsaw or stripes, not {self.kind!r}")
        if min(self.groups, self.clusters, self.rounds, self.shift) < 1:
            raise ValueError("a grouping's groups, clusters, rounds and shift must be above 0")

    def __call__(self, patches: Tensor) -> Tensor:
        """(B, N, C) to (B, groups, N // groups, C)."""
        batch, count, width = patches.shape
        size, order = count // self.groups, torch.arange(count, device=patches.device)
        if self.kind == "cluster":
            # With the places added there are no ties, so the sort is stable in ONNX too.
            order = (k_means(patches, self.clusters, self.rounds) * count + order).argsort(dim=1)
            members = order[:, : self.groups * size].view(batch, size, self.groups).mT
        else:
            order = _jigsaw(order, self.shift) if self.kind == "jigsaw" else order
            members = order[: self.groups * size].view(self.groups, size)
        rows = members + count * torch.arange(batch, device=patches.device)[:, None, None]
        return patches.reshape(-1, width).index_select(0, rows.flatten()).view(*rows.shape, width)


def _jigsaw(order: Tensor, shift: int) -> Tensor:
    order = order.roll(1 - shift)  # TransReID's shift counts the class token
    if len(order) % 2:
        order = torch.cat([order, order[-2:-1]])
    return order.view(2, -1).T.flatten()


@torch.no_grad()
def k_means(tokens: Tensor, clusters: int, rounds: int) -> Tensor:
    """Each token's cluster (B, N), by direction, within its own image. It starts from bands."""
    with torch.autocast(tokens.device.type, enabled=False):
        points = F.normalize(tokens.to(torch.promote_types(tokens.dtype, torch.float32)), dim=2)
        batch, count, width = points.shape
        labels = torch.arange(count, device=points.device).expand(batch, -1) * clusters // count
        centres = points.new_zeros(batch, clusters, width)
        names = torch.arange(clusters, device=points.device)[:, None]
        for _ in range(rounds):
            members = (labels[:, None] == names).to(points.dtype)
            sizes = members.sum(2, keepdim=True)
            centres = torch.where(sizes > 0, members @ points / sizes, centres)
            labels = (centres.square().sum(2)[:, None] - 2 * points @ centres.mT).argmin(2)
        return labels
