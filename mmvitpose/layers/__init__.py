"""Transformer parts in plain PyTorch. Nothing here imports an OpenMMLab package."""

from mmvitpose.layers.attention import Attention
from mmvitpose.layers.block import Block, init_linear_layers
from mmvitpose.layers.embedding import (
    PatchEmbedding,
    resize_offsets,
    resize_positions,
    sine_positions,
)
from mmvitpose.layers.feed_forward import ExpertFeedForward, FeedForward
from mmvitpose.layers.window_attention import WindowAttention

__all__ = [
    "Attention",
    "Block",
    "ExpertFeedForward",
    "FeedForward",
    "PatchEmbedding",
    "WindowAttention",
    "init_linear_layers",
    "resize_offsets",
    "resize_positions",
    "sine_positions",
]
