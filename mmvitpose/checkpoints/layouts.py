"""The public weight layouts, and how each one's names become ours.

Ours: `backbone.{patch_embed.proj, pos_embed, layers.N.{norm1, attn.qkv, attn.proj, norm2,
mlp.fc1, mlp.fc2}, norm}` and `head.{deconv_layers.N, final_layer}`.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

Weights = dict[str, Tensor]


def _rename(weights: Weights, rules: Sequence[tuple[str, str]]) -> Weights:
    def renamed(key: str) -> str:
        for pattern, replacement in rules:
            key = re.sub(pattern, replacement, key)
        return key

    return {renamed(key): tensor for key, tensor in weights.items()}


def _without(weights: Weights, pattern: str) -> Weights:
    return {key: tensor for key, tensor in weights.items() if not re.search(pattern, key)}


def _spread_first_position(weights: Weights) -> Weights:
    """ViTPose has no class token, yet keeps its slot in the table and adds it to every patch."""
    table = weights["backbone.pos_embed"].float()
    return {**weights, "backbone.pos_embed": table[:, 1:] + table[:, :1]}


def _as_backbone(weights: Weights) -> Weights:
    """Keep the encoder of a classifier or an autoencoder, less its class token and that slot."""
    extra = sum(token in weights for token in ("cls_token", "dist_token"))
    kept = _without(weights, r"^(head|fc_norm|pre_logits|pooler|classifier|decoder|\w+_token$)")
    kept["pos_embed"] = kept["pos_embed"][:, extra:]
    return _rename(kept, [(r"^blocks\.", "layers."), ("^", "backbone.")])


def _join_qkv(weights: Weights) -> Weights:
    joined = _without(weights, r"\.attn\.(query|key|value)\.")
    for key in weights:
        if ".attn.query." in key:
            parts = [weights[key.replace("query", part)] for part in ("query", "key", "value")]
            joined[key.replace("query", "qkv")] = torch.cat(parts)
    return joined


_MMPRETRAIN = [
    (r"patch_embed\.projection", "patch_embed.proj"),
    (r"ffn\.layers\.0\.0", "mlp.fc1"),
    (r"ffn\.layers\.1", "mlp.fc2"),
    (r"\b(layers\.\d+)\.ln(\d)", r"\1.norm\2"),
    (r"\bln1\.", "norm."),
]
_TRANSFORMERS = [
    (r"^vit\.", ""),
    (r"embeddings\.patch_embeddings\.projection", "patch_embed.proj"),
    (r"embeddings\.position_embeddings", "pos_embed"),
    (r"embeddings\.(\w+_token)", r"\1"),
    (r"encoder\.layer\.", "layers."),
    (r"attention\.attention", "attn"),
    (r"attention\.output\.dense", "attn.proj"),
    (r"intermediate\.dense", "mlp.fc1"),
    (r"output\.dense", "mlp.fc2"),
    ("layernorm_before", "norm1"),
    ("layernorm_after", "norm2"),
    ("layernorm", "norm"),
]
_TRANSFORMERS_HEAD = [
    (r"^head\.deconv1", "head.deconv_layers.0"),
    (r"^head\.batchnorm1", "head.deconv_layers.1"),
    (r"^head\.deconv2", "head.deconv_layers.3"),
    (r"^head\.batchnorm2", "head.deconv_layers.4"),
    (r"^head\.conv\.", "head.final_layer."),
]


def _official(weights: Weights) -> Weights:
    # Files trained on several datasets carry the other datasets' decoders and an unused token.
    weights = _without(weights, r"^associate_keypoint_heads\.|^backbone\.cls_token")
    output, width = (weights[f"backbone.blocks.0.{name}.bias"] for name in ("mlp.fc2", "norm1"))
    if len(output) == len(width):  # the official split script leaves merged experts behind
        weights = _without(weights, r"\.mlp\.experts\.")
    rules = [(r"^keypoint_head\.", "head."), (r"\.blocks\.", ".layers."), ("last_norm", "norm")]
    return _spread_first_position(_rename(weights, rules))


def _mmpose(weights: Weights) -> Weights:
    return _rename(weights, _MMPRETRAIN)


def _transformers_vitpose(weights: Weights) -> Weights:
    return _spread_first_position(_join_qkv(_rename(weights, _TRANSFORMERS + _TRANSFORMERS_HEAD)))


def _transformers_vit(weights: Weights) -> Weights:
    return _as_backbone(_join_qkv(_rename(weights, _TRANSFORMERS)))


def _mmpretrain_vit(weights: Weights) -> Weights:
    return _as_backbone(_rename(weights, _MMPRETRAIN))


@dataclass(frozen=True)
class Layout:
    name: str
    marker: str  # matches a key that no layout after this one has
    convert: Callable[[Weights], Weights]


LAYOUTS = [
    Layout("official ViTPose", r"backbone\.last_norm\.weight", _official),
    Layout("mmpose ViTPose", r"backbone\.layers\.0\.ln1\.weight", _mmpose),
    Layout("Hugging Face ViTPose", r"backbone\.embeddings\.position_.*", _transformers_vitpose),
    Layout("Hugging Face ViT", r"(vit\.)?embeddings\.position_embeddings", _transformers_vit),
    Layout("mmpretrain ViT", r"layers\.0\.ln1\.weight", _mmpretrain_vit),
    Layout("timm or MAE ViT", r"blocks\.0\.attn\.qkv\.weight", _as_backbone),
]


def recognise(weights: Weights) -> Layout:
    for layout in LAYOUTS:
        if any(re.fullmatch(layout.marker, key) for key in weights):
            return layout
    return Layout("PyTorch", "", dict)  # any other model's names are taken as they are
