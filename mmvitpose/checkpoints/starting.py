"""Carry out a backbone's `init_cfg`."""

import re

import torch
from torch import Tensor, nn

from mmvitpose.checkpoints import checks
from mmvitpose.checkpoints.datasets import for_one_dataset, for_several_datasets
from mmvitpose.checkpoints.loading import weights_for
from mmvitpose.checkpoints.reading import Checkpoint, read_with_advice
from mmvitpose.checkpoints.transpose import STEM, stem_of, with_position_type
from mmvitpose.checkpoints.weights import Weights, expert_names, under
from mmvitpose.console import say
from mmvitpose.errors import InputError, first_few

_TOKENS = ("class_token", "distillation_token")
_VIT_WEIGHT = re.compile(
    r"backbone\.(pos_embed|(patch_embed\.proj|norm|"
    r"layers\.\d+\.(norm[12]|attn\.(qkv|proj)|mlp\.fc[12]))\.(weight|bias))"
)


def start_backbone(backbone: nn.Module, **init_cfg: str) -> Tensor | None:
    """Start a ViT from a classifier, an MAE or another model's encoder.

    Returns the file's class token and any distillation token (1, n, C), for a model that has them.
    """
    source, wanted = _read_start(**init_cfg), backbone.state_dict(prefix="backbone.")
    tokens = [source.weights[key] for key in _TOKENS if key in source.weights]
    source.weights = under("backbone.", source.weights)
    if expert_names(wanted):
        source = for_several_datasets(source, wanted, fine_tune=True)
    else:
        source = for_one_dataset(source, None, {})
    weights = weights_for(source, wanted, backbone)
    # No public file has what a subclass adds.
    added = [key for key in wanted if key not in weights and not _VIT_WEIGHT.fullmatch(key)]
    _load(backbone, source, weights | {key: wanted[key] for key in added}, wanted)
    new = f" New: {first_few(added)}." if added else ""
    say(f"Backbone: starts from {source.source}.{new}")
    return torch.cat(tokens, 1) if tokens else None


def start_stem(backbone: nn.Module, **init_cfg: str) -> None:
    """Start TransPose's stem from a whole CNN, or all of its backbone from another TransPose."""
    source, wanted = _read_start(**init_cfg), backbone.state_dict(prefix="backbone.")
    if under(STEM, source.weights):
        source = with_position_type(source, wanted)
        weights, title = under("backbone.", weights_for(source, wanted, backbone)), "Backbone"
    else:
        stem = under(STEM, wanted)
        fresh = {key: tensor for key, tensor in wanted.items() if key not in stem}
        weights, title = fresh | stem_of(source.weights, stem), "Stem"
    _load(backbone, source, weights, wanted)
    say(f"{title}: starts from {source.source}.")


def _read_start(
    checkpoint: str, type: str = "Pretrained", prefix: str | None = None, if_missing: str = ""
) -> Checkpoint:
    if type != "Pretrained" or prefix not in (None, "backbone", "backbone."):
        raise InputError(
            "The backbone's `init_cfg` is None or dict(type='Pretrained', checkpoint=...)."
        )
    advice = if_missing or "It is the backbone's start, `model.backbone.init_cfg.checkpoint`."
    return read_with_advice(checkpoint, advice)


def _load(backbone: nn.Module, source: Checkpoint, weights: Weights, wanted: Weights) -> None:
    checks.check_match(source, weights, wanted)
    backbone.load_state_dict({key.removeprefix("backbone."): weights[key] for key in weights})
