"""The re-identification model as its equations read: every token of every block is computed."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from mmvitpose.models import ReID
from mmvitpose.models.reid.cameras import Cameras
from mmvitpose.registry import MODELS


def attention(layer: Any, asking: Tensor, sources: Tensor, bias: Tensor | float = 0.0) -> Tensor:
    weights, biases = layer.qkv.weight.chunk(3), layer.qkv.bias.chunk(3)
    query, key, value = (
        F.linear(*inputs).unflatten(2, (layer.num_heads, -1)).transpose(1, 2)
        for inputs in zip((asking, sources, sources), weights, biases, strict=True)
    )
    mixed = (query @ key.mT * query.shape[3] ** -0.5 + bias).softmax(3) @ value
    return layer.proj(mixed.transpose(1, 2).flatten(2))


def run_block(block: Any, tokens: Tensor) -> Tensor:
    def kept() -> Tensor:
        return F.dropout(tokens.new_ones(len(tokens), 1, 1), block.drop_path, block.training)

    normed = block.norm1(tokens)
    tokens = tokens + kept() * attention(block.attn, normed, normed)
    return tokens + kept() * block.mlp(block.norm2(tokens))


def cross_attend(layer: Any, tokens: Tensor, heat: Tensor) -> Tensor:
    normed, bias = layer.norm1(tokens), heat.new_zeros(())
    sources = layer.embed(heat[..., None].repeat(1, 1, tokens.shape[2]))
    if layer.mode == "spatial":
        sources, bias = sources + normed[:, 1:], F.pad((heat + 0.01).log(), (1, 0))[:, None, None]
    sources = torch.cat([normed[:, :1], sources], 1)
    return layer.norm2(tokens + attention(layer.attn, normed, sources, bias))[:, 0]


@MODELS.register_module()
class PlainReID(ReID):
    def features(
        self, images: Tensor, cameras: Cameras = None, heat: Tensor | None = None
    ) -> list[Tensor]:
        tokens, side = self.embed(images, cameras).roll(1, 1), []  # the class token comes first
        for index, block in enumerate(self.backbone.layers):
            if index == self.num_shared:
                local = tokens
            tokens = run_block(block, tokens)
            if (
                heat is not None
                and self.cross_attention
                and index + 1 == self.cross_attention.layer
            ):
                side = [cross_attend(self.cross_attention, tokens, heat)]
        features = [self.backbone.norm(tokens)[:, 0]]
        if self.grouping:
            *blocks, last = self.local_layers.values()
            for block in blocks:
                local = run_block(block, local)
            for group in self.grouping(local[:, 1:]).unbind(1):
                encoded = run_block(last, torch.cat([local[:, :1], group], 1))
                features.append(self.local_norm(encoded)[:, 0])
        return features + side
