"""The public layouts of detectors. Ours has `backbone`, `neck.levels.N` and mmdet's heads."""

import math
from collections.abc import Sequence

from mmvitpose.checkpoints.weights import POSITIONS, Weights, rename, under, without

_DETECTRON2_HEADS = [
    (r"^proposal_generator\.rpn_head\.conv\.conv(\d)", r"rcnn.rpn_head.rpn_conv.\1.conv"),
    (r"^proposal_generator\.rpn_head\.objectness_logits", "rcnn.rpn_head.rpn_cls"),
    (r"^proposal_generator\.rpn_head\.anchor_deltas", "rcnn.rpn_head.rpn_reg"),
    *((rf"box_head\.conv{n + 1}\.", f"box_head.shared_convs.{n}.conv.") for n in range(4)),
    (r"(shared_convs\.\d)\.conv\.norm", r"\1.ln"),
    (r"box_head\.fc1", "box_head.shared_fcs.0"),
    (r"box_predictor\.cls_score", "box_head.fc_cls"),
    (r"box_predictor\.bbox_pred", "box_head.fc_reg"),
    (r"^roi_heads\.box_head", "rcnn.roi_head.bbox_head"),
]
_LEVEL_PARTS = ("reduce", "reduce_norm", "smooth", "smooth_norm")
_BEFORE_REDUCE = (4, 1, 0, 1)  # how many layers, in each level of the public pyramids


def _detector(weights: Weights, rules: Sequence[tuple[str, str]]) -> Weights:
    """Our pyramid works with channels last, so its 1x1 and transposed kernels become matrices."""
    rules = [*rules, *_DETECTRON2_HEADS, (r"(neck\.levels\.\d)\.(\d)", r"\1.enlarge.\2")]
    weights = rename(without(weights, r"mask_head|^pixel_|cell_anchors"), rules)
    for key, kernel in under("neck.", weights).items():
        if key.endswith(".reduce.weight"):
            weights[key] = kernel.flatten(1)
        elif ".enlarge." in key and kernel.ndim == 4:
            spread = weights.pop(key).permute(2, 3, 1, 0).flatten(0, 2)
            weights[key.replace("weight", "spread.weight")] = spread
    return weights


def from_detectron2(weights: Weights) -> Weights:
    rules = [(r"^backbone\.net\.blocks", "backbone.layers"), (r"^backbone\.net", "backbone")]
    rules += [("rel_pos_h", "relative.rows"), ("rel_pos_w", "relative.columns")]
    for level, first in enumerate(_BEFORE_REDUCE):
        theirs, ours = rf"^backbone\.simfp_{level + 2}\.", f"neck.levels.{level}."
        for place, name in enumerate(("reduce", "smooth"), first):
            rules += [
                (rf"{theirs}{place}\.norm", f"{ours}{name}_norm"),
                (f"{theirs}{place}", ours + name),
            ]
        rules.append((theirs, ours))
    weights = _detector(weights, rules)
    return weights | {POSITIONS: weights[POSITIONS][:, 1:]}


def from_official_maskvd(weights: Weights) -> Weights:
    rules = [
        (r"^embedding\.conv", "backbone.patch_embed.proj"),
        (r"(position_encoding|pos_embed)\.encoding", "pos_embed"),
        (r"^backbone\.cls_token", "class_token"),
        (r"\.blocks\.", ".layers."),
        ("input_layer_norm", "norm1"),
        ("mlp_layer_norm", "norm2"),
        (r"(\d)\.qkv", r"\1.attn.qkv"),
        ("projection", "attn.proj"),
        (r"relative_position\.y_embedding", "attn.relative.rows"),
        (r"relative_position\.x_embedding", "attn.relative.columns"),
        (r"\.mlp_(\d)", r".mlp.fc\1"),
        (r"^pyramid\.stages", "neck.levels"),
    ]
    rules += [
        (rf"(neck\.levels\.{level})\.{place}", rf"\1.{name}")
        for level, first in enumerate(_BEFORE_REDUCE)
        for place, name in enumerate(_LEVEL_PARTS, first)
    ]
    # The backbone without windows has its own embedding, and a classifier that nothing uses.
    unused = r"^(embedding|backbone\.head)\." if "backbone.cls_token" in weights else "^$"
    weights = _detector(without(weights, unused), rules)
    slots = weights[POSITIONS].shape[1]  # a file that was only renamed still has the class's
    return weights | {POSITIONS: weights[POSITIONS][:, slots - math.isqrt(slots) ** 2 :]}
