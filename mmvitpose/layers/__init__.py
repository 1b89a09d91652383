"""Transformer parts in plain PyTorch. Nothing here imports an OpenMMLab package."""

from mmvitpose.layers.attention import Attention
from mmvitpose.layers.attention_matrix import AttentionMatrix, FullMatrix
from mmvitpose.layers.block import AnyBlock, Block, PostNormBlock, init_linear_layers
from mmvitpose.layers.embedding import (
    Cells,
    PatchEmbedding,
    normalised_sine_positions,
    resize_offsets,
    resize_positions,
    sine_positions,
)
from mmvitpose.layers.feed_forward import ExpertFeedForward, FeedForward
from mmvitpose.layers.grouping import Grouping
from mmvitpose.layers.recording import record_attention
from mmvitpose.layers.window_attention import WindowAttention

__all__ = [
    "AnyBlock",
    "Attention",
    "AttentionMatrix",
    "Block",
    "Cells",
    "ExpertFeedForward",
    "FeedForward",
    "FullMatrix",
    "Grouping",
    "PatchEmbedding",
    "PostNormBlock",
    "WindowAttention",
    "init_linear_layers",
    "normalised_sine_positions",
    "record_attention",
    "resize_offsets",
    "resize_positions",
    "sine_positions",
]
