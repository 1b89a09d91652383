from collections.abc import Sequence
from typing import Any

from torch import nn

from mmvitpose.layers import ExpertFeedForward
from mmvitpose.models.backbones.vit import ViT
from mmvitpose.registry import MODELS


@MODELS.register_module()
class ExpertViT(ViT):
    """ViTPose++'s encoder, called as `backbone(images, expert=...)` with an index into `experts`.

    `MultiDatasetEstimator` names the experts. `expert_width` defaults to a quarter of the width.
    """

    def __init__(
        self, experts: Sequence[str], expert_width: int | None = None, **options: Any
    ) -> None:
        self.experts = tuple(experts)
        self.expert_width = expert_width
        super().__init__(**options)

    def build_feed_forward(self, index: int) -> nn.Module:
        expert_width = self.width // 4 if self.expert_width is None else self.expert_width
        hidden_width = int(self.width * self.mlp_ratio)
        return ExpertFeedForward(self.width, hidden_width, self.experts, expert_width)
