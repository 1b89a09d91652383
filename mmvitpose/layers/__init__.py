"""Transformer parts in plain PyTorch. Nothing here imports an OpenMMLab package."""

from mmvitpose.layers.attention import Attention
from mmvitpose.layers.block import Block, FeedForward
from mmvitpose.layers.embedding import PatchEmbedding, resize_positions, sine_positions

__all__ = [
    "Attention",
    "Block",
    "FeedForward",
    "PatchEmbedding",
    "resize_positions",
    "sine_positions",
]
