"""The public weight layouts, and how each one's names become ours.

Ours: `backbone.{patch_embed.proj, pos_embed, layers.N.{norm1, attn.qkv, attn.proj, norm2,
mlp.fc1, mlp.fc2}, norm}` and `head.{deconv_layers.N, final_layer}`.
TransPose has `stem` and `reduce` in place of the embedding and the last norm.
docs/checkpoints.md lists the optional parts.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import count
from typing import Any

import torch

from mmvitpose.checkpoints.detector_layouts import from_detectron2, from_official_maskvd
from mmvitpose.checkpoints.weights import EXTRA_TOKENS, POSITIONS, Weights, rename, under, without

FULL_ATTENTION = {"attention.window": None}  # of every file that does not say
# The datasets of the official files, in the order of their experts, with their keypoint counts.
OFFICIAL_DATASETS = dict(coco=17, aic=14, mpii=16, ap10k=17, apt36k=17, wholebody=133, crowdpose=14)


def _spread_first_position(weights: Weights) -> Weights:
    """ViTPose has no class token, yet keeps its slot in the table and adds it to every patch."""
    table = weights["backbone.pos_embed"].float()
    return {**weights, "backbone.pos_embed": table[:, 1:] + table[:, :1]}


def _as_backbone(weights: Weights) -> Weights:
    """The encoder of a classifier, less its class token and that slot; an MAE's other parts too."""
    extra = sum(token in weights for token in ("cls_token", "dist_token"))
    kept = without(weights, r"^(head|fc_norm|pre_logits|pooler|classifier|decoder|\w+_token$)")
    kept["pos_embed"] = kept["pos_embed"][:, extra:]
    return rename(kept, [(r"^blocks\.", "layers."), ("^", "backbone.")]) | _mae_parts(weights)


def _mae_parts(weights: Weights) -> Weights:
    rules = [
        (r"^(decoder\.)?decoder_(blocks|layers)", "mae_decoder.layers"),
        (r"^(decoder\.)?decoder_|^decoder\.|^(?=mask_token)", "mae_decoder."),
    ]
    parts = under("mae_decoder.", rename(weights, rules))
    if (table := parts.get("mae_decoder.pos_embed")) is None:
        parts = {}
    else:
        parts["mae_decoder.pos_embed"] = table[:, 1:]
    if "cls_token" in weights:
        parts["class_token"] = weights["cls_token"] + weights["pos_embed"][:, :1]
    if "dist_token" in weights:
        parts["distillation_token"] = weights["dist_token"] + weights["pos_embed"][:, 1:2]
    return parts


def _join_qkv(weights: Weights) -> Weights:
    joined = without(weights, r"\.attn\.(query|key|value)\.")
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
    (r"layer_scale(\d)\.lambda1", r"scale\1"),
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
    weights = without(weights, r"^backbone\.cls_token")  # unused, in some files
    output, width = (weights[f"backbone.blocks.0.{name}.bias"] for name in ("mlp.fc2", "norm1"))
    if len(output) == len(width):  # the official split script leaves merged experts behind
        stale = under("backbone.blocks.0.mlp.experts.", weights)
        weights = without(weights, r"\.mlp\.experts\.|^associate_") if stale else weights
    rules = [(r"^keypoint_head\.", "head."), (r"\.blocks\.", ".layers."), ("last_norm", "norm")]
    return _name_datasets(_spread_first_position(rename(weights, rules)))


def _name_datasets(weights: Weights) -> Weights:
    """Official files number their experts and further decoders. Ours name them."""
    unused = dict(OFFICIAL_DATASETS)
    rules = [(rf"\.experts\.{index}\.", f".experts.{name}.") for index, name in enumerate(unused)]
    if not any(".mlp.experts." in key or key.startswith("associate_") for key in weights):
        return weights
    for index in count():
        prefix = f"associate_keypoint_heads.{index - 1}." if index else "head."
        if (bias := weights.get(f"{prefix}final_layer.bias")) is None:
            break
        name = next((name for name in unused if unused[name] == len(bias)), f"dataset{index}")
        unused.pop(name, None)
        rules.append((f"^{re.escape(prefix)}", f"heads.{name}."))
    return rename(weights, rules)


def _official_transpose(weights: Weights) -> Weights:
    rules = [
        (r"^(?=deconv_layers|final_layer)", "head."),
        (r"^(?!head\.|global_encoder\.|reduce\.|pos_embedding)", "stem."),
        (r"^(?!head\.)(global_encoder\.)?", "backbone."),
        ("pos_embedding", "pos_embed"),
        (r"self_attn\.in_proj_", "attn.qkv."),
        (r"self_attn\.out_proj", "attn.proj"),
        (r"\.linear(\d)", r".mlp.fc\1"),
    ]
    weights = rename(weights, rules)
    if POSITIONS in weights:
        weights[POSITIONS] = weights[POSITIONS].transpose(0, 1)
    return weights


def _official_transreid(weights: Weights) -> Weights:
    """With a local branch, its last block and norm are `b1` and `b2`, and the trunk's are dead."""
    last = max(int(key.split(".")[2]) for key in under("base.blocks.", weights))
    dead = rf"fc|norm|blocks\.{last}" if "b1.1.weight" in weights else "fc"
    rules = [
        (r"^b1\.0", f"base.blocks.{last}"),
        (r"^b1\.1", "base.norm"),
        (r"^b2\.0", f"local_layers.{last}"),
        (r"^b2\.1", "local_norm"),
        (r"^(bottleneck|classifier)\.", r"\1_0."),
        ("^bottleneck_", "necks."),
        ("^classifier_", "classifiers."),
        (r"^base\.sie_embed", "cameras.table"),
        (r"^base\.blocks", "backbone.layers"),
        (r"^base\.", "backbone."),
    ]
    weights = rename(without(weights, rf"^base\.({dead})\."), rules)
    weights["class_token"] = weights.pop("backbone.cls_token") + weights[POSITIONS][:, :1]
    weights[POSITIONS] = weights[POSITIONS][:, 1:]
    return weights | {key: table[:, 0] for key, table in under("cameras.", weights).items()}


def _with_leading_tokens(weights: Weights) -> Weights:
    """Segmenter keeps its one or two tokens together, with their positions added."""
    names = ["backbone.cls_token", *under("backbone.dist_token", weights)]
    tokens, table = torch.cat([weights.pop(name) for name in names], 1), weights[POSITIONS]
    positions = {POSITIONS: table[:, len(names) :]}
    return weights | positions | {"class_token": tokens + table[:, : len(names)]}


def _official_segmenter(weights: Weights) -> Weights:
    rules = [
        (r"^encoder\.", "backbone."),
        (r"\.blocks\.", ".layers."),
        (r"^decoder\.head", "decoder.classify"),
        ("cls_emb", "class_embeddings"),
        ("proj_dec", "project"),
        ("decoder_norm", "norm"),
    ]
    weights = rename(without(weights, r"^encoder\.head(_dist)?\."), rules)
    for theirs, ours in (("patch", "patch"), ("classes", "class")):
        if (matrix := weights.pop(f"decoder.proj_{theirs}", None)) is not None:
            # Theirs multiply from the right.
            weights[f"decoder.{ours}_projection.weight"] = matrix.T
    return _with_leading_tokens(weights)


def _mmsegmentation(weights: Weights) -> Weights:
    rules = [
        *_MMPRETRAIN,
        (r"^decode_head\.", "decoder."),
        (r"attn\.attn\.in_proj_", "attn.qkv."),
        (r"attn\.attn\.out_proj", "attn.proj"),
        ("conv_seg", "classify"),
        ("cls_emb", "class_embeddings"),
        ("dec_proj", "project"),
        ("decoder_norm", "norm"),
        (r"\.(patch|class)(es)?_proj\.", r".\1_projection."),
    ]
    weights = rename(weights, rules)
    weights.setdefault("backbone.patch_embed.proj.bias", torch.zeros(weights[POSITIONS].shape[2]))
    kernels = under("decoder.classify.weight", weights)
    return _with_leading_tokens(weights | {key: own.flatten(1) for key, own in kernels.items()})


def _mmpose(weights: Weights) -> Weights:
    return rename(weights, _MMPRETRAIN)


def _transformers_vitpose(weights: Weights) -> Weights:
    weights = _join_qkv(rename(weights, _TRANSFORMERS + _TRANSFORMERS_HEAD))
    return _name_datasets(_spread_first_position(weights))


def _transformers_vit(weights: Weights) -> Weights:
    return _as_backbone(_join_qkv(rename(weights, _TRANSFORMERS)))


def _transformers_dinov2(weights: Weights) -> Weights:
    """Its patches attend to the class token and registers throughout, so those stay."""
    weights = rename(weights, [(r"^dinov2\w*\.", "")])
    registers = [weights[key] for key in under("embeddings.register_tokens", weights)]
    weights = _transformers_vit(without(weights, "register_tokens"))
    weights[EXTRA_TOKENS] = torch.cat([weights.pop("class_token"), *registers], 1)
    return weights


def _mmpretrain_vit(weights: Weights) -> Weights:
    return _as_backbone(rename(weights, _MMPRETRAIN))


@dataclass(frozen=True)
class Layout:
    name: str
    marker: str  # matches a key that no layout after this one has
    convert: Callable[[Weights], Weights]
    settings: dict[str, Any] = field(default_factory=dict)  # its code's, as in `structure`
    structure: dict[str, Any] = field(default_factory=FULL_ATTENTION.copy)  # of its backbone


_ANCHORS = {"rcnn.anchor_scale": 8, "rcnn.anchor_ratios": [0.5, 1.0, 2.0]}
LAYOUTS = [
    Layout("official ViTPose", r"backbone\.last_norm\.weight", _official),
    Layout("official TransPose", r"global_encoder\.layers\.0\..*", _official_transpose),
    Layout("official TransReID", r"base\.blocks\.0\.attn\.qkv\.weight", _official_transreid),
    Layout(
        "official Segmenter",
        r"encoder\.blocks\.0\.attn\.qkv\.weight",
        _official_segmenter,
        {"backbone.norm_eps": 1e-5, "backbone.position_resize": "bilinear"},
    ),
    Layout(
        "mmsegmentation Segmenter",
        r"backbone\.layers\.0\.attn\.attn\.in_proj_weight",
        _mmsegmentation,
        {"backbone.norm_eps": 1e-6, "backbone.position_resize": "bicubic"},
    ),
    Layout("detectron2 ViTDet", r"backbone\.net\.pos_embed", from_detectron2, _ANCHORS, {}),
    Layout("official MaskVD", r"pyramid\.stages\.0\..*", from_official_maskvd, _ANCHORS, {}),
    Layout("mmpose ViTPose", r"backbone\.layers\.0\.ln1\.weight", _mmpose),
    Layout("Hugging Face ViTPose", r"backbone\.embeddings\.position_.*", _transformers_vitpose),
    Layout(
        "Hugging Face DINOv2",
        r"(dinov2\w*\.)?encoder\.layer\.0\.layer_scale1\..*",
        _transformers_dinov2,
    ),
    Layout("Hugging Face ViT", r"(vit\.)?embeddings\.position_embeddings", _transformers_vit),
    Layout("mmpretrain ViT", r"layers\.0\.ln1\.weight", _mmpretrain_vit),
    Layout("timm or MAE ViT", r"blocks\.0\.attn\.qkv\.weight", _as_backbone),
]


def recognise(weights: Weights) -> Layout:
    for layout in LAYOUTS:
        if any(re.fullmatch(layout.marker, key) for key in weights):
            return layout
    return Layout("PyTorch", "", dict)  # any other model's names are taken as they are
