"""Refuse a checkpoint that is not of the model that takes it, and say how they differ."""

from typing import Any

from torch import nn

from mmvitpose.checkpoints.reading import Checkpoint
from mmvitpose.checkpoints.weights import POSITIONS, Weights, under
from mmvitpose.errors import InputError, first_few

FINE_TUNE = "Use that dataset's config, or fine-tune with `--cfg-options load_from=FILE`."


def differing(weights: Weights, wanted: Weights) -> list[str]:
    return [key for key in wanted if key in weights and weights[key].shape != wanted[key].shape]


def check_match(checkpoint: Checkpoint, weights: Weights, wanted: Weights) -> None:
    def shapes(key: str) -> str:
        return f"{key} is {list(weights[key].shape)}, not {list(wanted[key].shape)}"

    problems = {
        "Wrong shape": [shapes(key) for key in differing(weights, wanted)],
        "Missing": [key for key in wanted if key not in weights],
        "Left over": [key for key in weights if key not in wanted],
    }
    if found := [f"{kind}: {first_few(keys, 2)}." for kind, keys in problems.items() if keys]:
        raise InputError(
            f"{checkpoint.source} ({checkpoint.layout} layout) is of another model than this "
            f"config's. {' '.join(found)} {_fix(weights, wanted)}"
        )


def _fix(weights: Weights, wanted: Weights) -> str:
    norm, scale = "backbone.layers.0.norm1.bias", "backbone.layers.0.scale1"
    if norm in weights and norm in wanted and not differing(weights, {norm: wanted[norm]}):
        if "backbone.reduce.weight" in wanted and weights.keys() ^ wanted.keys() == {POSITIONS}:
            kind = "learnable" if POSITIONS in weights else "sine` or `none"
            return f"Set `model.backbone.positions={kind}`."
        if scale in weights and scale not in wanted:
            return "Set `model.backbone.layer_scale=True`."
        for key, rows in under("backbone.layers.0.mlp.experts.", weights).items():
            if key not in wanted or len(rows) != len(wanted[key]):
                return f"It needs `model.backbone.type=ExpertViT` with `expert_width={len(rows)}`."
    return "Use the config of the same size and decoder."


def check_num_heads(
    checkpoint: Checkpoint, weights: Weights, wanted: Weights, backbone: nn.Module
) -> None:
    own_heads = getattr(backbone, "num_heads", None)
    if own_heads and checkpoint.num_heads not in (None, own_heads):
        # A model of another size is better told by its shapes.
        check_match(checkpoint, *(under("backbone.layers.", part) for part in (weights, wanted)))
        raise InputError(
            f"{checkpoint.source} was trained with {checkpoint.num_heads} attention heads, and "
            f"this model has {own_heads}. Set `model.backbone.num_heads={checkpoint.num_heads}`."
        )


def check_decoder_heads(checkpoint: Checkpoint, model: nn.Module) -> None:
    trained, decoder = checkpoint.decoder_num_heads, getattr(model, "mae_decoder", None)
    if decoder is not None and trained not in (None, decoder.num_heads):
        raise InputError(
            f"The decoder of {checkpoint.source} was trained with {trained} attention heads. "
            f"Set `model.decoder.num_heads={trained}`."
        )


def check_token(checkpoint: Checkpoint, wanted: Weights) -> None:
    is_token, wants_token = ("knowledge_token" in part for part in (checkpoint.weights, wanted))
    if is_token and not wants_token:
        raise InputError(
            f"{checkpoint.source} holds a knowledge token alone. Give it to a student as "
            "`model.distiller.token`, or test it with the config that trained it."
        )
    if wants_token and not is_token:
        raise InputError(
            f"{checkpoint.source} holds no knowledge token. To learn one, name the teacher's "
            "weights in `model.checkpoint`, and set `load_from=None`."
        )


def check_structure(checkpoint: Checkpoint, model: Any) -> None:
    """Windows and strides have no weights, so a model with others would load and predict badly."""
    for prefix, module, stored in (
        ("model.backbone", getattr(model, "backbone", model), checkpoint.structure),
        ("model", model, checkpoint.model_structure),
    ):
        for key, value in getattr(module, "structure", dict)().items():
            if (trained := stored.get(key, value)) != value:
                raise InputError(
                    f"{checkpoint.source} was trained with `{prefix}.{key}={trained}`, and this "
                    f"config has {value}. Use its own config, or fine-tune with "
                    "`--cfg-options load_from=FILE`."
                )


def check_head(checkpoint: Checkpoint, weights: Weights, wanted: Weights) -> None:
    if under("head.", wanted) and all(key.startswith("backbone.") for key in weights):
        if checkpoint.decoders:
            raise InputError(
                f"{checkpoint.source} has a decoder only for {', '.join(checkpoint.decoders)}. "
                f"{FINE_TUNE}"
            )
        raise InputError(
            f"{checkpoint.source} holds a backbone and no head, so it cannot predict. "
            "Train from it, as `model.backbone.init_cfg.checkpoint`."
        )
    bias = "head.final_layer.bias"
    if bias in differing(weights, wanted):
        raise InputError(
            f"{checkpoint.source} predicts {len(weights[bias])} keypoints, and this config "
            f"{len(wanted[bias])}. {FINE_TUNE}"
        )


def check_keypoints(
    source: str, trained: dict[str, Any], asked: dict[str, Any], fix: str = FINE_TUNE
) -> None:
    """COCO and AP-10K both have 17 keypoints, so shapes alone prove nothing."""
    theirs, ours = (list(meta.get("keypoint_id2name", {}).values()) for meta in (trained, asked))
    if theirs and ours and theirs != ours:
        raise InputError(
            f"{source} was trained on {trained['dataset_name']} ({first_few(theirs)}), and this "
            f"config has other keypoints ({first_few(ours)}). {fix}"
        )
