from collections.abc import Sequence
from typing import Any

import torch.nn.functional as F
from torch import Tensor

from mmvitpose.models.distillers.base import Distiller
from mmvitpose.models.distillers.teacher import Teacher
from mmvitpose.registry import MODELS


@MODELS.register_module()
class OutputDistiller(Distiller):
    """Adds the mean squared error to the teacher's heatmaps, on unlabelled keypoints too."""

    def __init__(self, teacher: dict[str, Any], loss_weight: float = 1.0, **options: Any) -> None:
        super().__init__(**options)
        self.teacher = Teacher(**teacher)
        self.loss_weight = loss_weight

    def extra_losses(
        self, images: Tensor, features: Sequence[Tensor], heatmaps: Tensor
    ) -> dict[str, Tensor]:
        taught = self.teacher.heatmaps(images, heatmaps.shape[2:])
        return {"loss_teacher": self.loss_weight * F.mse_loss(heatmaps, taught)}
