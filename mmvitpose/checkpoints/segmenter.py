"""Fit a Segmenter and a checkpoint to each other."""

from dataclasses import replace
from typing import Any

from mmvitpose.checkpoints.checks import FINE_TUNE
from mmvitpose.checkpoints.reading import Checkpoint
from mmvitpose.checkpoints.weights import Weights, under, without
from mmvitpose.classes import check_same_meaning
from mmvitpose.console import say
from mmvitpose.errors import InputError, first_few

_EMBEDDINGS = "decoder.class_embeddings"
_LINEAR = "decoder.classify.bias"
_FACTOR = "decoder.mask_norm.factor"
DEIT_NOTE = " DeiT also needs ImageNet's `mean` and `std` in `model.data_preprocessor`."


def for_segmenter(
    model: Any, checkpoint: Checkpoint, dataset_meta: dict[str, Any], fine_tune: bool
) -> Checkpoint:
    """The weights that `model` takes. Unless it is to be fine-tuned, it gets the file's classes."""
    weights = checkpoint.weights
    if not under("decoder.", weights) or "class_token" not in weights:
        raise InputError(
            f"{checkpoint.source} ({checkpoint.layout} layout) is no Segmenter. A ViT in it can "
            "start one, as `model.backbone.init_cfg.checkpoint`."
        )
    _follow_origin(checkpoint, model.backbone)
    if (tokens := weights["class_token"].shape[1]) != model.class_token.shape[1]:
        raise InputError(
            f"{checkpoint.source} needs `model.distilled={tokens == 2}`.{DEIT_NOTE * (tokens == 2)}"
        )
    names = checkpoint.dataset_meta.get("classes") or []
    count = len(weights[_EMBEDDINGS][0] if _EMBEDDINGS in weights else weights.get(_LINEAR, names))
    names = names if checkpoint.dataset_meta.get("is_named", True) else []
    if fine_tune:
        same = count == len(model.classes) and names in ([], model.classes)
        return replace(checkpoint, weights=_with_fresh_parts(checkpoint, model, same))

    asked = list(dataset_meta.get("classes", [])) if dataset_meta.get("is_named", True) else []
    asked = asked or model.classes
    # Other code spells the benchmarks' names in its own way.
    differ = names not in ([], asked) if checkpoint.content else _reordered(names, asked)
    if asked and (len(asked) != count or differ):
        known = f" ({first_few(names)})" if names else ""
        raise InputError(
            f"{checkpoint.source} predicts {count} classes{known}, and this config has "
            f"{len(asked)} ({first_few(asked)}). {FINE_TUNE}"
        )
    model.set_classes(asked or names or [f"class {index}" for index in range(count)])
    if "label_values" in dataset_meta:
        model.check_dataset(dataset_meta)
        check_same_meaning(dataset_meta, checkpoint.dataset_meta, f"{checkpoint.source}'s data")
    _check_decoder(checkpoint, model.state_dict())
    return checkpoint


def _reordered(names: list[str], asked: list[str]) -> bool:
    theirs, ours = ([name.strip().lower() for name in own] for own in (names, asked))
    return any(one != other and one in ours for one, other in zip(theirs, ours, strict=False))


def _follow_origin(checkpoint: Checkpoint, backbone: Any) -> None:
    """The official code and mmsegmentation differ in two settings that have no weights."""
    own = backbone.norm.eps, backbone.position_resize
    eps = checkpoint.model_structure.get("backbone.norm_eps", own[0])
    mode = checkpoint.model_structure.get("backbone.position_resize", own[1])
    if (eps, mode) != own:
        backbone.set_norm_eps(eps)
        backbone.position_resize = mode
        say(f"As in {checkpoint.source}: LayerNorm's eps is {eps:g}, and positions resize {mode}.")


def _check_decoder(checkpoint: Checkpoint, wanted: Weights) -> None:
    weights = checkpoint.weights
    if weights.keys() & {_EMBEDDINGS, _LINEAR} and (_LINEAR in weights) != (_LINEAR in wanted):
        kind = "linear" if _LINEAR in weights else "mask"
        raise InputError(f"{checkpoint.source} has the {kind} decoder. Use a `{kind}` config.")
    if (_FACTOR in weights) != (_FACTOR in wanted):
        kind = "scale" if _FACTOR in weights else "layer"
        raise InputError(f"{checkpoint.source} needs `model.decoder.mask_norm={kind}`.")


def _with_fresh_parts(checkpoint: Checkpoint, model: Any, same_classes: bool) -> Weights:
    own = model.decoder.state_dict(prefix="decoder.")
    stored = under("decoder.", checkpoint.weights)
    if same_classes and stored.keys() == own.keys():
        return checkpoint.weights
    per_class = tuple(f"decoder.{name}" for name in getattr(model.decoder, "per_class", ()))
    kept = {key: weight for key, weight in stored.items() if not key.startswith(per_class)}
    if kept.keys() == {key for key in own if not key.startswith(per_class)}:
        if same_classes and _EMBEDDINGS in stored:
            kept[_EMBEDDINGS] = stored[_EMBEDDINGS]
        fresh = first_few([key for key in own if key not in kept])
        other = "another `mask_norm`" if same_classes else "other classes"
        say(f"{checkpoint.source} has {other}, so these start fresh: {fresh}.")
    else:
        kept = {}
        say(f"The decoder starts fresh: {checkpoint.source} has another.")
    return without(checkpoint.weights, r"^decoder\.") | own | kept
