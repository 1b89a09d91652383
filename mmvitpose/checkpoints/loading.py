"""Put a checkpoint's weights into a model. Any mismatch that is not expected is an error."""

import re
from typing import Any

from torch import nn

from mmvitpose.checkpoints.fitting import fit_embedding
from mmvitpose.checkpoints.layouts import Weights
from mmvitpose.checkpoints.reading import Checkpoint, read_checkpoint
from mmvitpose.console import say
from mmvitpose.errors import InputError, first_few

_VIT_WEIGHT = re.compile(
    r"backbone\.(pos_embed|(patch_embed\.proj|norm|"
    r"layers\.\d+\.(norm[12]|attn\.(qkv|proj)|mlp\.fc[12]))\.(weight|bias))"
)


def load_weights(
    model: nn.Module,
    checkpoint: Checkpoint,
    dataset_meta: dict[str, Any] | None = None,
    fine_tune: bool = False,
) -> None:
    """Load a whole model. Only when fine-tuning may the head differ, and keep its fresh values."""
    wanted = model.state_dict()
    weights = _weights_for(checkpoint, wanted, getattr(model, "backbone", model))
    if fine_tune:
        weights = _with_fresh_head(checkpoint, weights, wanted)
    else:
        _check_head(checkpoint, weights, wanted, dataset_meta or {})
    _check_match(checkpoint, weights, wanted)
    # The model's own dict carries the module versions, without which mmpose renames keys.
    wanted.update(weights)
    model.load_state_dict(wanted)


def start_backbone(
    backbone: nn.Module,
    checkpoint: str,
    type: str = "Pretrained",
    prefix: str | None = None,
    if_missing: str = "",
) -> None:
    """Carry out a ViT's `init_cfg`, from a classifier, an MAE or the encoder of a pose model."""
    if type != "Pretrained" or prefix not in (None, "backbone", "backbone."):
        raise InputError("A ViT's `init_cfg` is None or dict(type='Pretrained', checkpoint=...).")
    try:
        source = read_checkpoint(checkpoint)
    except InputError as error:
        advice = if_missing or "It is the backbone's start, `model.backbone.init_cfg.checkpoint`."
        raise InputError(f"{error} {advice}") from error
    wanted = backbone.state_dict(prefix="backbone.")
    weights = _under("backbone.", _weights_for(source, wanted, backbone))
    # No public file has what a subclass adds.
    added = [key for key in wanted if key not in weights and not _VIT_WEIGHT.fullmatch(key)]
    weights.update({key: wanted[key] for key in added})
    _check_match(source, weights, wanted)
    backbone.load_state_dict({key.removeprefix("backbone."): weights[key] for key in weights})
    say(f"Backbone: starts from {checkpoint}." + (f" New: {first_few(added)}." if added else ""))


def _under(prefix: str, weights: Weights) -> Weights:
    return {key: tensor for key, tensor in weights.items() if key.startswith(prefix)}


def _weights_for(checkpoint: Checkpoint, wanted: Weights, backbone: nn.Module) -> Weights:
    if any(".mlp.experts." in key and key not in wanted for key in checkpoint.weights):
        raise InputError(
            f"{checkpoint.source} is a ViTPose++ file with per-dataset experts, and this model "
            "has none. Use a plain ViTPose checkpoint."
        )
    weights = fit_embedding(checkpoint, wanted)
    if checkpoint.is_mae:  # the official recipe leaves the final norm at its initial values
        weights.update(_under("backbone.norm.", wanted))
    own_heads = getattr(backbone, "num_heads", None)
    if own_heads and checkpoint.num_heads not in (None, own_heads):
        # A model of another size is better told by its shapes.
        _check_match(checkpoint, *(_under("backbone.layers.", part) for part in (weights, wanted)))
        raise InputError(
            f"{checkpoint.source} was trained with {checkpoint.num_heads} attention heads, and "
            f"this model has {own_heads}. Set `model.backbone.num_heads={checkpoint.num_heads}`."
        )
    return weights


def _differing(weights: Weights, wanted: Weights) -> list[str]:
    return [key for key in wanted if key in weights and weights[key].shape != wanted[key].shape]


def _with_fresh_head(checkpoint: Checkpoint, weights: Weights, wanted: Weights) -> Weights:
    head, own_head = _under("head.", weights), _under("head.", wanted)
    fresh = _differing(head, own_head)
    if head.keys() != own_head.keys() or any("final_layer" not in key for key in fresh):
        say(f"The head starts fresh: {checkpoint.source} has {'another' if head else 'none'}.")
        return {**{key: weights[key] for key in weights if key not in head}, **own_head}
    if fresh:
        say(
            f"The head's last layer starts fresh: {checkpoint.source} has "
            f"{len(head[fresh[0]])} keypoints, and this model {len(own_head[fresh[0]])}."
        )
    return {**weights, **{key: own_head[key] for key in fresh}}


def _check_head(
    checkpoint: Checkpoint, weights: Weights, wanted: Weights, dataset_meta: dict[str, Any]
) -> None:
    if _under("head.", wanted) and all(key.startswith("backbone.") for key in weights):
        raise InputError(
            f"{checkpoint.source} holds a backbone and no head, so it cannot predict. "
            "Train from it, as `model.backbone.init_cfg.checkpoint`."
        )
    bias = "head.final_layer.bias"
    fine_tune = "Use that dataset's config, or fine-tune with `--cfg-options load_from=FILE`."
    if bias in _differing(weights, wanted):
        raise InputError(
            f"{checkpoint.source} predicts {len(weights[bias])} keypoints, and this config "
            f"{len(wanted[bias])}. {fine_tune}"
        )
    # COCO and AP-10K both have 17 keypoints, so shapes alone prove nothing.
    trained, asked = (
        list(meta.get("keypoint_id2name", {}).values())
        for meta in (checkpoint.dataset_meta, dataset_meta)
    )
    if trained and asked and trained != asked:
        raise InputError(
            f"{checkpoint.source} was trained on {checkpoint.dataset_meta['dataset_name']} "
            f"({first_few(trained)}), and this config has other keypoints "
            f"({first_few(asked)}). {fine_tune}"
        )


def _check_match(checkpoint: Checkpoint, weights: Weights, wanted: Weights) -> None:
    def shapes(key: str) -> str:
        return f"{key} is {list(weights[key].shape)}, not {list(wanted[key].shape)}"

    problems = {
        "Wrong shape": [shapes(key) for key in _differing(weights, wanted)],
        "Missing": [key for key in wanted if key not in weights],
        "Left over": [key for key in weights if key not in wanted],
    }
    if found := [f"{kind}: {first_few(keys, 2)}." for kind, keys in problems.items() if keys]:
        raise InputError(
            f"{checkpoint.source} ({checkpoint.layout} layout) is of another model than this "
            f"config's. {' '.join(found)} Use the config of the same size and decoder."
        )
