from collections.abc import Mapping, Sequence
from typing import Any, Self

import torch
import torch.nn.functional as F
from mmpose.codecs import MSRAHeatmap, UDPHeatmap
from torch import Tensor

from mmvitpose.config.tree import crop_size
from mmvitpose.errors import InputError
from mmvitpose.models.heads.base import is_batched


class FrozenPose:
    """A trained pose model that helps to train another model, named as for `init_model`.

    It is no module, which keeps it out of the optimiser, the gradient exchange and the saved file.
    """

    role = "pose model"
    model: Any

    def __init__(
        self,
        checkpoint: str,
        config: str | None = None,
        cfg_options: Mapping[str, Any] | None = None,
    ) -> None:
        self.checkpoint = checkpoint
        self.config = config
        self.cfg_options = cfg_options

    def __deepcopy__(self, memo: dict) -> Self:
        return self  # the learner is copied for each validation

    def use(self, model: Any, learner: Any, crop: Sequence[int] = (192, 256)) -> None:
        """Run `model` from now on. `crop` is its (width, height) if its config states none."""
        head: Any = getattr(model, "head", None)
        codec = getattr(head, "decoder", None)
        ours = is_batched(head)
        udp = isinstance(codec, UDPHeatmap) and codec.heatmap_type == "gaussian"
        if not (ours or udp or isinstance(codec, MSRAHeatmap)) or not hasattr(head, "out_channels"):
            raise InputError(
                f"The {self.role} {self.checkpoint} must predict Gaussian heatmaps, UDP or MSRA."
            )
        width, height = crop_size(model.cfg.get("test_dataloader")) or crop
        self.model, self.size = model, (height, width)
        self._is_udp = head.udp if ours else udp
        self.learner_input = learner.data_preprocessor

    @torch.no_grad()
    def features(self, images: Tensor) -> Sequence[Tensor]:
        """The feature maps for the learner's input, resized and normalised as this model needs."""
        pixels = self.learner_input.to_pixels(images)
        if pixels.shape[2:] != self.size:
            pixels = F.interpolate(
                pixels, self.size, mode="bilinear", align_corners=True, antialias=True
            )
        inputs = self.model.data_preprocessor(dict(inputs=pixels, data_samples=[]))["inputs"]
        return self.model.extract_feat(inputs)

    @torch.no_grad()
    def heatmaps(self, images: Tensor, size: Sequence[int]) -> Tensor:
        """Float32 maps for the learner's input, on a grid of `size` (H, W)."""
        heatmaps = self.model.head(self.features(images))
        heatmaps = (heatmaps[-1] if isinstance(heatmaps, list) else heatmaps).float()  # of stages
        if self._is_udp and heatmaps.shape[2:] == tuple(size):
            return heatmaps
        axes = []
        for own, wanted, side in zip(heatmaps.shape[2:], size, self.size, strict=True):
            # Without UDP, the crop's last pixel lies a fraction beyond the map's.
            last = own - 1 if self._is_udp else (side - 1) * own / side
            axes.append(torch.linspace(-1, 2 * last / (own - 1) - 1, wanted, device=images.device))
        grid = torch.stack(torch.meshgrid(*axes[::-1], indexing="xy"), -1)
        grid = grid.expand(len(images), -1, -1, -1)
        return F.grid_sample(heatmaps, grid, padding_mode="border", align_corners=True)
