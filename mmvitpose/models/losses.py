import torch.nn.functional as F
from mmpose.models import losses as stock
from torch import Tensor

from mmvitpose.registry import MODELS


@MODELS.register_module()
class KeypointMSELoss(stock.KeypointMSELoss):
    """mmpose's, with the weights applied to each map's sum and not to each of its pixels."""

    def forward(
        self,
        output: Tensor,
        target: Tensor,
        target_weights: Tensor | None = None,
        mask: Tensor | None = None,
    ) -> Tensor:
        masked = mask is not None or self.skip_empty_channel
        if target_weights is None or target_weights.ndim != 2 or masked:
            return super().forward(output, target, target_weights, mask)
        errors = F.mse_loss(output, target, reduction="none").flatten(2).sum(2)
        return (errors * target_weights).sum() * (self.loss_weight / output.numel())
