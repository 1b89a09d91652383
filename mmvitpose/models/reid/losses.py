from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor


@dataclass(frozen=True)
class IdentityLoss:
    """Cross-entropy on a feature's logits, and a batch-hard triplet loss on the feature itself.

    Without a `margin`, the triplet loss has the soft form.
    """

    margin: float | None = None
    label_smoothing: float = 0.0

    def __call__(self, features: Tensor, logits: Tensor, identities: Tensor) -> Tensor:
        naming = F.cross_entropy(logits.float(), identities, label_smoothing=self.label_smoothing)
        return naming + self.triplet(features, identities)

    def triplet(self, features: Tensor, identities: Tensor) -> Tensor:
        with torch.autocast(features.device.type, enabled=False):
            points = features.float()
            lengths = points.square().sum(1)
            squares = lengths[:, None] + lengths - 2 * points @ points.T
        distances = squares.clamp(min=1e-12).sqrt()
        same = identities[:, None] == identities
        gaps = distances.where(same, 0).amax(1) - distances.where(~same, torch.inf).amin(1)
        paired = (same.sum(1) > 1) & ~same.all(1)
        gaps = gaps.where(paired, 0)
        losses = F.softplus(gaps) if self.margin is None else F.relu(gaps + self.margin)
        return (losses * paired).sum() / paired.sum().clamp(min=1)
