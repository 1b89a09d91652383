from collections.abc import Sequence
from typing import Any

import torch.nn.functional as F
from torch import Tensor

from mmvitpose.models.heads.base import BaseHeatmapHead
from mmvitpose.registry import MODELS


@MODELS.register_module()
class BilinearHead(BaseHeatmapHead):
    """TransPose's lighter head: bilinear upsampling and a 1x1 convolution."""

    def __init__(
        self, in_channels: int, out_channels: int, upsample: int = 2, **options: Any
    ) -> None:
        super().__init__(in_channels, out_channels, deconv_out_channels=None, **options)
        self.upsample = upsample

    def forward(self, feats: Sequence[Tensor]) -> Tensor:
        # The two steps commute, and there are fewer heatmaps than features to upsample.
        heatmaps = self.final_layer(feats[-1])
        return F.interpolate(heatmaps, scale_factor=float(self.upsample), mode="bilinear")
