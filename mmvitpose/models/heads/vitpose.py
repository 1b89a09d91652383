"""ViTPose's two decoders: a feature map (B, C, h, w) to heatmaps (B, K, 4h, 4w)."""

from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from mmvitpose.models.heads.base import BaseHeatmapHead
from mmvitpose.registry import MODELS


@MODELS.register_module()
class ClassicHead(BaseHeatmapHead):
    """Deconvolutions that each double the size, with BatchNorm and ReLU, then a 1x1 convolution."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        deconv_out_channels: Sequence[int] = (256, 256),
        **options: Any,
    ) -> None:
        options.setdefault("deconv_kernel_sizes", [4] * len(deconv_out_channels))
        super().__init__(
            in_channels, out_channels, deconv_out_channels=deconv_out_channels, **options
        )


@MODELS.register_module()
class SimpleHead(BaseHeatmapHead):
    """ReLU, bilinear upsampling and a 3x3 convolution."""

    def __init__(
        self, in_channels: int, out_channels: int, upsample: int = 4, **options: Any
    ) -> None:
        super().__init__(
            in_channels,
            out_channels,
            deconv_out_channels=None,
            final_layer=dict(kernel_size=3, padding=1),
            **options,
        )
        self.upsample = upsample

    def forward(self, feats: Sequence[Tensor]) -> Tensor:
        # All that follows the ReLU is linear. So the kernel's nine taps mix the channels on the
        # small grid, and upsampling with each tap's shift is one small matrix per axis.
        features = F.relu(feats[-1])
        rows, columns = features.shape[2:]
        taps = torch.einsum("bcyx,kcij->bkiyjx", features, self.final_layer.weight)
        down, across = (self._spread(length, taps) for length in (rows, columns))
        heatmaps = down.mT @ (taps.flatten(4).flatten(2, 3) @ across)
        return heatmaps + self.final_layer.bias[:, None, None]

    def _spread(self, length: int, like: Tensor) -> Tensor:
        """(3 * length, upsample * length): upsampling, then a zero-padded shift by -1, 0 and 1."""
        identity = torch.eye(length, device=like.device)[None]
        upsampled = F.interpolate(identity, scale_factor=float(self.upsample), mode="linear")[0]
        padded, size = F.pad(upsampled, (1, 1)), upsampled.shape[1]
        return torch.cat([padded[:, tap : tap + size] for tap in range(3)]).to(like.dtype)
