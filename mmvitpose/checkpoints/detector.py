"""Fit a detector and a checkpoint to each other."""

from dataclasses import replace
from typing import Any

import numpy as np

from mmvitpose.checkpoints.checks import FINE_TUNE
from mmvitpose.checkpoints.reading import Checkpoint
from mmvitpose.checkpoints.weights import Weights, under
from mmvitpose.console import say
from mmvitpose.errors import InputError, first_few

_LAST = "rcnn.roi_head.bbox_head.fc_"


def for_detector(
    model: Any, checkpoint: Checkpoint, dataset_meta: dict[str, Any], fine_tune: bool
) -> Checkpoint:
    """The weights that `model` takes. Unless it is to be fine-tuned, it gets the file's classes."""
    weights, source = dict(checkpoint.weights), checkpoint.source
    has_heads = f"{_LAST}cls.bias" in weights
    if not (has_heads or (fine_tune and under("neck.", weights))):
        raise InputError(
            f"{source} ({checkpoint.layout} layout) has no detection heads. A ViT in it can start "
            "a detector, as `model.backbone.init_cfg.checkpoint`."
        )
    names = checkpoint.dataset_meta.get("classes") or []
    asked = list(dataset_meta.get("classes") or []) or model.classes
    count = len(weights[f"{_LAST}cls.bias"]) - 1 if has_heads else 0
    if checkpoint.layout == "official MaskVD" and count == len(asked) + 1:
        say(f"Label 0 of {source} is left out: its authors' KITTI labels count from 1.")
        weights, count = _without_first_class(weights), len(asked)
    fits = has_heads and count == len(asked) and names in ([], asked)
    if fine_tune:
        fresh = under(_LAST if has_heads else "rcnn.", model.state_dict()) if not fits else {}
        if fresh:
            say(f"{source} has other classes or none, so these start fresh: {first_few([*fresh])}.")
        weights |= fresh
    elif asked and not fits:
        known = f" ({first_few(names)})" if names else ""
        raise InputError(
            f"{source} detects {count} classes{known}, and this config has {len(asked)} "
            f"({first_few(asked)}). {FINE_TUNE}"
        )
    else:
        model.set_classes(asked or names or [f"class {index}" for index in range(count)])
    if not fine_tune:
        _check_parts(checkpoint, model.state_dict())
    if not _prior_fits(checkpoint, model):
        weights["prior"] = model.prior.new_zeros(model.prior.shape)
    return replace(checkpoint, weights=weights)


def _check_parts(checkpoint: Checkpoint, wanted: Weights) -> None:
    """A backbone's start may leave these behind, and a trained detector may not."""
    for key, option in (
        ("class_token", "class_token"),
        ("backbone.norm.bias", "backbone.final_norm"),
    ):
        if (key in checkpoint.weights) != (key in wanted):
            raise InputError(f"{checkpoint.source} needs `model.{option}={key not in wanted}`.")


def _prior_fits(checkpoint: Checkpoint, model: Any) -> bool:
    """Whether frames lie on the canvas as they did when the prior was made."""
    prior = checkpoint.weights.get("prior")
    stored: Any = checkpoint.config.get("model", {}).get("canvas") or {}
    same = [
        np.array_equal(stored.get(key), getattr(model.canvas, key))
        for key in ("short_side", "stretch")
    ]
    return prior is not None and prior.shape == model.prior.shape and all(same)


def _without_first_class(weights: Weights) -> Weights:
    rows = {"cls": 1, "reg": 4}
    return weights | {
        key: own[count:]
        for kind, count in rows.items()
        for key, own in under(_LAST + kind, weights).items()
    }
