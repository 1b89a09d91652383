from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import torch
import torch.nn.functional as F
from mmengine.model import BaseModule
from torch import Tensor, nn

from mmvitpose.checkpoints import start_backbone
from mmvitpose.errors import InputError, check_choice
from mmvitpose.layers import (
    Attention,
    Block,
    Cells,
    FeedForward,
    PatchEmbedding,
    WindowAttention,
    init_linear_layers,
    resize_positions,
    sine_positions,
)
from mmvitpose.models.backbones.attention_plan import AttentionPlan
from mmvitpose.registry import MODELS


class Size(NamedTuple):
    width: int
    depth: int
    num_heads: int


SIZES = {
    "tiny": Size(192, 12, 3),
    "small": Size(384, 12, 12),  # ViTPose-S has twice the usual 6 heads
    "base": Size(768, 12, 12),
    "large": Size(1024, 24, 16),
    "huge": Size(1280, 32, 16),
}
_BRANCHES = {"attention": ("norm1", "attn", "scale1"), "ffn": ("norm2", "mlp", "scale2")}


@MODELS.register_module()
class ViT(BaseModule):
    """A plain vision transformer: images (B, 3, H, W) to one feature map (B, C, H/16, W/16).

    `width`, `depth` and `num_heads` override those of `arch`. `img_size` is (height, width) and
    sizes the position table, which is resampled for any other input. `attention` holds the options
    of an `AttentionPlan`. A subclass overrides one of the `build_*` methods, `embed` or `encode`.

    `extra_tokens` (1, n, C) join the patches in every block, and are left out of the result. They
    are fixed, and come and go with the weights, so no config has to name them.
    """

    is_init: bool
    _norm_eps = 1e-6  # `Block`'s own

    def __init__(
        self,
        arch: str = "base",
        img_size: Sequence[int] = (256, 192),
        width: int | None = None,
        depth: int | None = None,
        num_heads: int | None = None,
        mlp_ratio: float = 4.0,
        patch_size: int = 16,
        patch_padding: int | None = None,
        drop_path_rate: float = 0.0,
        position_init: Literal["random", "sine"] = "random",
        init_cfg: dict[str, Any] | None = None,
        *,
        patch_stride: int | None = None,
        attention: dict[str, Any] | None = None,
        layer_scale: bool = False,
        frozen: Literal["attention", "ffn"] | None = None,
        dropout: float = 0.0,
        norm_eps: float = 1e-6,
        position_resize: Literal["bicubic", "bilinear"] = "bicubic",
    ) -> None:
        super().__init__(init_cfg)
        check_choice("ViT's arch", arch, SIZES)
        check_choice("ViT's position_init", position_init, ("random", "sine"))
        check_choice("ViT's frozen", frozen, (None, *_BRANCHES))
        check_choice("ViT's position_resize", position_resize, ("bicubic", "bilinear"))
        size = SIZES[arch]
        self.img_size = tuple(img_size)
        self.width = width or size.width
        self.num_heads = num_heads or size.num_heads
        self.mlp_ratio = mlp_ratio
        self.position_init = position_init
        self.position_resize = position_resize
        self.layer_scale = layer_scale
        self.dropout_rate = dropout
        depth = depth or size.depth
        self.attention = AttentionPlan.from_config(depth, **attention or {})
        self.extra_tokens: Tensor | None = None

        stride = patch_size if patch_stride is None else patch_stride
        if patch_padding is None:  # 2 as in all released ViTPose weights, or what centres overlap
            patch_padding = (patch_size - stride) // 2 or 2
        self.patch_embed = PatchEmbedding(self.width, patch_size, patch_padding, stride)
        self.pos_embed = nn.Parameter(torch.zeros(1, *self.patch_embed.grid(img_size), self.width))
        # Under any other name, mmpose's layer decay would silently skip the blocks.
        self.layers = nn.ModuleList(
            self.build_block(index, drop_path_rate * index / max(depth - 1, 1))
            for index in range(depth)
        )
        self.norm = nn.LayerNorm(self.width)
        self.set_norm_eps(norm_eps)
        self._check_attention()
        if frozen:
            self._freeze(frozen)

    def build_attention(self, index: int) -> nn.Module:
        plan = self.attention
        window = None if index in plan.full_blocks else plan.window
        if not (window or plan.relative):
            return Attention(self.width, self.num_heads, self.dropout_rate)
        return WindowAttention(
            self.width,
            self.num_heads,
            window,
            shift=plan.shift and index % 2 == 1,
            pool=plan.pool and window is not None,
            relative=(window or self.pos_embed.shape[1:3]) if plan.relative else None,
            dropout=self.dropout_rate,
        )

    def build_feed_forward(self, index: int) -> nn.Module:
        return FeedForward(self.width, int(self.width * self.mlp_ratio), dropout=self.dropout_rate)

    def build_block(self, index: int, drop_path: float) -> nn.Module:
        layers = self.build_attention(index), self.build_feed_forward(index)
        return Block(
            self.width, *layers, drop_path, layer_scale=self.layer_scale, dropout=self.dropout_rate
        )

    def set_norm_eps(self, eps: float) -> None:
        """For the final norm and those of our blocks. A subclass's other norms keep theirs."""
        for block in self.layers:
            if isinstance(block, Block) and block.norm1.eps == self._norm_eps:
                block.norm1.eps = block.norm2.eps = eps
        self.norm.eps = self._norm_eps = eps

    def _check_attention(self) -> None:
        windowed = self.attention.window and len(self.attention.full_blocks) < len(self.layers)
        built = any(isinstance(module, WindowAttention) for module in self.modules())
        inherited = type(self).build_attention is ViT.build_attention
        if (windowed or self.attention.relative) and inherited and not built:
            raise InputError(
                f"{type(self).__name__} would ignore `attention`: its `build_block` must call "
                "`build_attention`."
            )

    def _freeze(self, branch: str) -> None:
        for name, parameter in self.layers.named_parameters():
            if (
                name.split(".")[1] in _BRANCHES[branch] and ".relative." not in name
            ):  # those are new
                parameter.requires_grad = False
        if branch == "ffn":  # as in the official code
            for parameter in self.decay_levels()[0]:
                parameter.requires_grad = False

    # Weights

    def init_weights(self) -> None:
        self.load_start()
        if not self.is_init:
            self._init_from_scratch()
            self.is_init = True

    def load_start(self) -> Tensor | None:
        """Carry out `init_cfg`, once. Returns the file's class tokens, for a model with some."""
        if self.is_init or not self.init_cfg:
            return None
        tokens = start_backbone(self, **self.init_cfg)
        self.is_init = True
        return tokens

    @torch.no_grad()
    def _init_from_scratch(self) -> None:
        if self.position_init == "sine":
            self.pos_embed.copy_(sine_positions(self.pos_embed.shape[1:3], self.width))
        else:
            nn.init.trunc_normal_(self.pos_embed, std=0.02)
        init_linear_layers(self.layers)

    # The tokens are no buffer, because EMA and DDP list a model's buffers before weights are read.
    def _save_to_state_dict(self, destination: dict, prefix: str, keep_vars: bool) -> None:
        super()._save_to_state_dict(destination, prefix, keep_vars)
        if self.extra_tokens is not None:
            destination[f"{prefix}extra_tokens"] = self.extra_tokens.to(self.pos_embed.device)

    def _load_from_state_dict(self, state_dict: dict, prefix: str, *args: Any) -> None:
        self.extra_tokens = state_dict.pop(f"{prefix}extra_tokens", None)
        super()._load_from_state_dict(state_dict, prefix, *args)

    def structure(self) -> dict[str, Any]:
        """The settings that change the output and that no weight's shape reveals."""
        embedding = self.patch_embed
        patches = dict(patch_stride=embedding.stride, patch_padding=embedding.padding)
        return patches | {f"attention.{key}": value for key, value in vars(self.attention).items()}

    def decay_levels(self) -> list[list[nn.Parameter]]:
        """The parameters under layer decay, from the embedding up to the last block."""
        embedding = [self.pos_embed, *self.patch_embed.parameters()]
        return [embedding, *(list(block.parameters()) for block in self.layers)]

    def no_weight_decay(self) -> list[nn.Parameter]:
        offsets = [table for name, table in self.named_parameters() if ".relative." in name]
        return [self.pos_embed, *offsets]

    # Steps

    def require_loose_tokens(self, what: str) -> None:
        """Refuse `what`, whose tokens have no place on the grid, if attention needs one."""
        if self.attention.needs_grid:
            raise InputError(
                f"{what} cannot be used with windows or relative positions, which need every "
                "token in its place on the grid. Set `model.backbone.attention=None`."
            )

    def cells(self) -> Cells:
        return self.patch_embed.cells()

    def positions(self, grid: tuple[int, ...]) -> Tensor:
        return resize_positions(self.pos_embed, grid, mode=self.position_resize)

    def embed(self, images: Tensor) -> Tensor:
        """Patches with their positions added: (B, rows, columns, C)."""
        patches = self.patch_embed(images)
        positions = self.positions(patches.shape[1:3])
        return F.dropout(patches + positions, self.dropout_rate, self.training)

    def with_extra_tokens(self, tokens: Tensor, more: Tensor | None = None) -> Tensor:
        """Tokens (B, N, C), then the backbone's extra ones, then `more` (1, n, C)."""
        if self.extra_tokens is not None:
            self.extra_tokens = self.extra_tokens.to(tokens.device)
        extras = [part for part in (self.extra_tokens, more) if part is not None]
        extras = [part.to(tokens.dtype).expand(tokens.shape[0], -1, -1) for part in extras]
        return torch.cat([tokens, *extras], 1) if extras else tokens

    def encode(self, tokens: Tensor, **inputs: Any) -> Tensor:
        """Run tokens (B, N, C) through the blocks; (B, rows, columns, C) if they need the grid."""
        for block in self.layers:
            tokens = block(tokens, **inputs)
        return tokens

    def forward(self, images: Tensor, tokens: Tensor | None = None, **inputs: Any) -> tuple[Tensor]:
        """`tokens` (1, n, C) join the extra ones, and `inputs` go to every block."""
        patches = self.embed(images)
        rows, columns = patches.shape[1:3]
        if self.attention.needs_grid:
            encoded = self.encode(patches, **inputs)
        else:
            encoded = self.encode(self.with_extra_tokens(patches.flatten(1, 2), tokens), **inputs)
            encoded = encoded[:, : rows * columns].unflatten(1, (rows, columns))
        return (self.norm(encoded).permute(0, 3, 1, 2),)


def require_plain_vit(backbone: nn.Module, what: str) -> None:
    """Refuse `what`, which adds or removes tokens, for any backbone that cannot take that."""
    if not isinstance(backbone, ViT):
        raise InputError(f"{what} needs our ViT, not {type(backbone).__name__}.")
    backbone.require_loose_tokens(what)
