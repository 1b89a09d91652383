"""Each turns patches (B, N, C) into float32 scores (B, N, classes).

`per_class` names the weights that belong to the classes, and start fresh for others.
"""

from typing import Literal

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from mmvitpose.errors import check_choice
from mmvitpose.layers import Attention, Block, FeedForward, init_linear_layers
from mmvitpose.registry import MODELS


@MODELS.register_module()
class LinearDecoder(nn.Module):
    per_class = ("classify.",)

    def __init__(self, width: int, num_classes: int) -> None:
        super().__init__()
        self.classify = nn.Linear(width, num_classes)
        init_linear_layers(self)

    def forward(self, patches: Tensor) -> Tensor:
        return self.classify(patches).float()


class ScaledCosines(nn.Module):
    """For two classes, of whose scores a LayerNorm would keep little more than the order."""

    def __init__(self, num_classes: int) -> None:
        super().__init__()
        self.factor = nn.Parameter(torch.tensor([10.0]))
        self.bias = nn.Parameter(torch.zeros(num_classes))

    def forward(self, cosines: Tensor) -> Tensor:
        return cosines * self.factor + self.bias


@MODELS.register_module()
class MaskTransformer(nn.Module):
    """Patches and one embedding for each class attend to each other, and are then compared."""

    per_class = ("class_embeddings", "mask_norm.")

    def __init__(
        self,
        width: int,
        num_classes: int,
        depth: int = 2,
        num_heads: int | None = None,
        dropout: float = 0.1,
        mask_norm: Literal["auto", "layer", "scale"] = "auto",
    ) -> None:
        super().__init__()
        check_choice("The decoder's mask_norm", mask_norm, ("auto", "layer", "scale"))
        self.num_heads = num_heads or max(1, width // 64)
        self.project = nn.Linear(width, width)
        self.class_embeddings = nn.Parameter(torch.empty(1, num_classes, width))
        self.layers = nn.ModuleList(
            Block(
                width,
                Attention(width, self.num_heads, dropout),
                FeedForward(width, 4 * width, dropout=dropout),
                norm_eps=1e-5,
                dropout=dropout,
            )
            for _ in range(depth)
        )
        self.norm = nn.LayerNorm(width)
        self.patch_projection = nn.Linear(width, width, bias=False)
        self.class_projection = nn.Linear(width, width, bias=False)
        scaled = mask_norm == "scale" or (mask_norm == "auto" and num_classes == 2)
        self.mask_norm = (ScaledCosines if scaled else nn.LayerNorm)(num_classes)

        init_linear_layers(self)
        nn.init.trunc_normal_(self.class_embeddings, std=0.02)
        for projection in (self.patch_projection, self.class_projection):
            nn.init.normal_(projection.weight, std=width**-0.5)

    def no_weight_decay(self) -> list[nn.Parameter]:
        return [self.class_embeddings]

    def forward(self, patches: Tensor) -> Tensor:
        classes = self.class_embeddings.expand(patches.shape[0], -1, -1)
        tokens = torch.cat([self.project(patches), classes], 1)
        for block in self.layers:
            tokens = block(tokens)
        patches, classes = self.norm(tokens).split([patches.shape[1], classes.shape[1]], 1)
        patches = F.normalize(self.patch_projection(patches).float(), dim=2, eps=1e-6)
        classes = F.normalize(self.class_projection(classes).float(), dim=2, eps=1e-6)
        with torch.autocast(patches.device.type, enabled=False):
            return self.mask_norm(patches @ classes.mT)
