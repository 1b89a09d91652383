"""Fit a re-identification model and a checkpoint to each other."""

import re
from dataclasses import replace
from typing import Any

import torch

from mmvitpose.checkpoints.reading import Checkpoint
from mmvitpose.checkpoints.weights import POSITIONS, Weights, under, without
from mmvitpose.console import say
from mmvitpose.errors import InputError, first_few

_CAMERAS = "cameras.table"
_OFFICIAL_FACTOR = 3.0  # of the camera vectors, which those files do not state


def for_reid(
    model: Any, checkpoint: Checkpoint, dataset_meta: dict[str, Any], fine_tune: bool
) -> Checkpoint:
    """The weights that `model` takes. Unless it is to be fine-tuned, it gets the file's cameras."""
    weights = dict(checkpoint.weights)
    if not under("necks.", weights):
        raise InputError(
            f"{checkpoint.source} ({checkpoint.layout} layout) is no re-identification model. A "
            "ViT in it can start one, as `model.backbone.init_cfg.checkpoint`."
        )
    if checkpoint.layout == "official TransReID":
        weights[POSITIONS] = weights[POSITIONS].unflatten(1, _grid(checkpoint, model))
    if not fine_tune:
        count = len(weights.get(_CAMERAS, ()))
        names = checkpoint.dataset_meta.get("cameras") or range(1, count + 1)
        model.cameras.rename(names if count else [], model.class_token.device)
        model.cameras.check(dataset_meta.get("cameras", []))

    wanted = model.state_dict()
    # No embedding needs these, so a model may have others or none.
    for_training = rf"^(classifiers|cross_attention|necks\.{_count_features(wanted)})\."
    if not under("cross_attention.", wanted):
        weights = without(weights, rf"^(cross_attention|necks\.{_count_features(weights)})\.")
    weights = {key: weights[key] for key in weights if key in wanted or "classifiers." not in key}
    for key, own in wanted.items():
        if re.match(for_training, key) and (key not in weights or weights[key].shape != own.shape):
            weights[key] = own
    if fine_tune:
        weights = _for_other_people(checkpoint, weights, wanted, model.cameras.factor)
    return replace(checkpoint, weights=weights)


def _count_features(weights: Weights) -> int:
    necks = {key.split(".")[1] for key in under("necks.", weights)}
    return len(necks) - bool(under("cross_attention.", weights))


def _grid(checkpoint: Checkpoint, model: Any) -> tuple[int, int]:
    """The table is stored flat, and the file states neither its input size nor its stride."""
    slots, own = checkpoint.weights[POSITIONS].shape[1], model.backbone.pos_embed.shape[1:3]
    if slots != own.numel():
        raise InputError(
            f"{checkpoint.source} has {slots} positions, and this model {own.numel()}. Set "
            "`model.backbone.patch_stride` and `img_size` to those that it was trained with: "
            "at 256x128, a stride of 16, 12 or 11 gives 128, 210 or 242."
        )
    return own[0], own[1]


def _for_other_people(
    checkpoint: Checkpoint, weights: Weights, wanted: Weights, camera_factor: float
) -> Weights:
    """Until it trains, the new model embeds as the old did for a crop of no stated camera."""
    say(f"The classifiers start fresh, and any cameras from the mean in {checkpoint.source}.")
    mean = torch.zeros(weights["class_token"].shape[-1])
    if (trained := weights.pop(_CAMERAS, None)) is not None:
        mean = checkpoint.model_structure.get("camera_factor", _OFFICIAL_FACTOR) * trained.mean(0)
    if _CAMERAS in wanted:
        weights[_CAMERAS] = (mean / camera_factor).expand(len(wanted[_CAMERAS]), -1)
    else:
        weights |= {key: weights[key] + mean for key in ("class_token", POSITIONS)}

    for key in wanted.keys() - weights.keys():
        if key.startswith("necks."):
            weights[key] = wanted[key]
        elif (original := key.replace("local_", "backbone.")) in weights:  # a new local block
            weights[key] = weights[original]
    surplus = [key for key in weights if key not in wanted and key.startswith(("local_", "necks."))]
    if surplus:
        say(f"Not used from {checkpoint.source}: {first_few(surplus)}.")
    return {key: weights[key] for key in weights if key not in surplus} | under(
        "classifiers.", wanted
    )
