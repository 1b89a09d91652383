from collections.abc import Sequence
from typing import Any, Literal

import torch
from mmengine.model import BaseModule
from mmengine.registry import DefaultScope
from torch import Tensor, nn

from mmvitpose.checkpoints import start_stem
from mmvitpose.errors import InputError, check_choice
from mmvitpose.layers import (
    Attention,
    Cells,
    FeedForward,
    PostNormBlock,
    normalised_sine_positions,
    resize_positions,
)
from mmvitpose.models.backbones.stems import HRNetStem
from mmvitpose.registry import MODELS


@MODELS.register_module()
class TransPose(BaseModule):
    """A CNN stem, then a post-norm encoder: images (B, 3, H, W) to one map at the stem's stride.

    Positions are added to the queries and keys of every layer, and never to the values.
    `img_size` is (height, width) and sizes a learnable table, which is resampled for any other
    input. A subclass overrides one of the `build_*` methods, `embed` or `encode`.
    """

    is_init: bool

    def __init__(
        self,
        stem: dict[str, Any],
        img_size: Sequence[int] = (256, 192),
        width: int = 256,
        depth: int = 3,
        num_heads: int = 8,
        hidden_width: int = 1024,
        dropout: float = 0.1,
        positions: Literal["sine", "learnable", "none"] = "sine",
        position_layers: Literal["all", "first"] = "all",
        init_cfg: dict[str, Any] | None = None,
    ) -> None:
        super().__init__(init_cfg)
        check_choice("TransPose's positions", positions, ("sine", "learnable", "none"))
        check_choice("TransPose's position_layers", position_layers, ("all", "first"))
        if positions == "sine" and width % 4:
            raise InputError(f"Sine positions need a width that divides by 4, not {width}.")
        self.width = width
        self.num_heads = num_heads
        self.hidden_width = hidden_width
        self.dropout = dropout
        self.positions = positions
        self.position_layers = position_layers

        with DefaultScope.overwrite_default_scope("mmvitpose"):  # also inside a stock config
            self.stem = MODELS.build(stem)
        if not all(hasattr(self.stem, name) for name in ("out_channels", "stride")):
            raise InputError(
                f"{type(self.stem).__name__} is no stem: it does not state its `out_channels` and "
                "`stride`. Use ResNetStem or HRNetStem."
            )
        self._check_size(img_size)
        self.reduce = nn.Conv2d(self.stem.out_channels, width, 1, bias=False)
        grid = (-(-side // self.stem.stride) for side in img_size)
        learnable = positions == "learnable"
        self.pos_embed = nn.Parameter(torch.randn(1, *grid, width)) if learnable else None
        self.layers = nn.ModuleList(self.build_block(index) for index in range(depth))

    def _check_size(self, size: Sequence[int]) -> None:
        if isinstance(self.stem, HRNetStem) and any(side % 16 for side in size):
            raise InputError(
                f"HRNet's branches line up only if both sides of `model.backbone.img_size` divide "
                f"by 16, and it is {size[0]}x{size[1]}."
            )

    def build_attention(self, index: int) -> nn.Module:
        return Attention(self.width, self.num_heads, self.dropout)

    def build_feed_forward(self, index: int) -> nn.Module:
        return FeedForward(self.width, self.hidden_width, torch.relu_, self.dropout)

    def build_block(self, index: int) -> nn.Module:
        layers = self.build_attention(index), self.build_feed_forward(index)
        return PostNormBlock(self.width, *layers, self.dropout)

    # Weights

    def init_weights(self) -> None:
        if self.is_init:
            return
        for name, parameter in self.layers.named_parameters():
            if parameter.ndim > 1:
                nn.init.xavier_uniform_(parameter)
            elif name.endswith(("qkv.bias", "proj.bias")):  # as in `nn.MultiheadAttention`
                nn.init.zeros_(parameter)
        if isinstance(self.stem, HRNetStem):  # the official H models do, and R's do not
            nn.init.normal_(self.reduce.weight, std=0.001)
        if self.init_cfg:
            start_stem(self, **self.init_cfg)
        elif isinstance(self.stem, BaseModule):
            self.stem.init_weights()
        self.is_init = True

    def structure(self) -> dict[str, Any]:
        """The settings that change the output and that no weight's shape reveals."""
        return dict(positions=self.positions, position_layers=self.position_layers)

    def no_weight_decay(self) -> list[nn.Parameter]:
        return [] if self.pos_embed is None else [self.pos_embed]

    # Steps

    def cells(self) -> Cells:
        return Cells(self.stem.stride)

    def embed(self, images: Tensor) -> Tensor:
        """Tokens (B, rows, columns, C), which know nothing yet of their positions."""
        # Convolutions are faster in this layout, and it is the tokens' own.
        features = self.stem(images.contiguous(memory_format=torch.channels_last))[-1]
        return self.reduce(features).permute(0, 2, 3, 1)

    def position_table(self, grid: Sequence[int]) -> Tensor | None:
        """(1, rows * columns, C)."""
        if self.pos_embed is not None:
            return resize_positions(self.pos_embed, grid).flatten(1, 2)
        if self.positions == "sine":
            device = self.reduce.weight.device
            return normalised_sine_positions(grid, self.width, device).flatten(1, 2)
        return None

    def encode(self, tokens: Tensor) -> Tensor:
        """Run tokens (B, rows, columns, C) through the blocks."""
        table = self.position_table(tokens.shape[1:3])
        positions = None if table is None else table.to(tokens.dtype)
        for block in self.layers:
            tokens = block(tokens, positions=positions)
            if self.position_layers == "first":
                positions = None
        return tokens

    def forward(self, images: Tensor) -> tuple[Tensor]:
        return (self.encode(self.embed(images)).permute(0, 3, 1, 2),)
