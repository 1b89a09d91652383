"""Fit a re-identification model and a checkpoint to each other."""

import re
from dataclasses import replace
from typing import Any

from mmvitpose.checkpoints.layouts import POSITIONS, Weights, under, without
from mmvitpose.checkpoints.reading import Checkpoint
from mmvitpose.console import say
from mmvitpose.errors import InputError

_CAMERAS = "cameras.table"


def for_reid(
    checkpoint: Checkpoint, model: Any, dataset_meta: dict[str, Any], fine_tune: bool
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
        weights = _for_other_people(checkpoint.source, weights, wanted)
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


def _for_other_people(source: str, weights: Weights, wanted: Weights) -> Weights:
    say(f"The classifiers start fresh, and every camera from the mean of those in {source}.")
    trained = weights.pop(_CAMERAS, None)
    if _CAMERAS in wanted:
        fresh = wanted[_CAMERAS]
        weights[_CAMERAS] = fresh if trained is None else trained.mean(0).expand_as(fresh)
    for key in wanted.keys() - weights.keys():
        if key.startswith("necks."):
            weights[key] = wanted[key]
        elif (original := key.replace("local_", "backbone.")) in weights:  # a new local block
            weights[key] = weights[original]
    return weights | under("classifiers.", wanted)
