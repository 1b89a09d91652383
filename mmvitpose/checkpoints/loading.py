"""Put a checkpoint's weights into a model. Any mismatch that is not expected is an error."""

import re
from typing import Any

from torch import nn

from mmvitpose.checkpoints import checks
from mmvitpose.checkpoints.datasets import for_one_dataset, for_several_datasets
from mmvitpose.checkpoints.fitting import fit_embedding, fit_offsets
from mmvitpose.checkpoints.reading import Checkpoint
from mmvitpose.checkpoints.transpose import with_position_type
from mmvitpose.checkpoints.weights import EXTRA_TOKENS, Weights, head_names, under, without
from mmvitpose.console import say
from mmvitpose.errors import blamed_on_file, first_few

# Parts that no prediction needs: MAE's and DeiT's own, and whatever a distiller trains.
_TRAINING_ONLY = ("class_token", "distillation_token", "mae_decoder.", "distiller.")


def load_weights(
    model: nn.Module,
    checkpoint: Checkpoint,
    dataset_meta: dict[str, Any] | None = None,
    fine_tune: bool = False,
) -> None:
    """Load a whole model. Only when fine-tuning may the head differ, and keep its fresh values.

    A model's `adapt_checkpoint(checkpoint, dataset_meta, fine_tune)` first fits the two together.
    """
    with blamed_on_file(f"{checkpoint.source} does not fit this model"):
        _load(model, checkpoint, dataset_meta or {}, fine_tune)


def _load(model: Any, checkpoint: Checkpoint, meta: dict[str, Any], fine_tune: bool) -> None:
    if hasattr(model, "adapt_checkpoint"):
        checkpoint = model.adapt_checkpoint(checkpoint, meta, fine_tune)
    wanted = model.state_dict()
    backbone = getattr(model, "backbone", model)
    checks.check_token(checkpoint, wanted)
    checkpoint = with_position_type(checkpoint, wanted)
    if head_names(wanted):
        checkpoint = for_several_datasets(checkpoint, wanted, fine_tune)
    else:
        checkpoint = for_one_dataset(checkpoint, getattr(model, "dataset", None), meta)
    weights = weights_for(checkpoint, wanted, backbone)
    if fine_tune:
        weights = _with_fresh_parts(checkpoint, weights, wanted)
    else:
        weights = under("distiller.", wanted) | weights
        checks.check_head(checkpoint, weights, wanted)
        for name, asked in (meta.get("datasets") or {getattr(model, "dataset", ""): meta}).items():
            checks.check_keypoints(checkpoint.source, checkpoint.meta_of(name), asked)
        checks.check_structure(checkpoint, model)
    checks.check_match(checkpoint, weights, wanted)
    checks.check_decoder_heads(checkpoint, model)
    # The model's own dict carries the module versions, without which mmpose renames keys.
    wanted.update(weights)
    model.load_state_dict(wanted)
    for name, head in model.named_modules():
        if hasattr(head, "set_udp"):
            head.set_udp(fine_tune or f"{name}." not in checkpoint.without_udp)
            if not head.udp:
                say(f"`{name}` was trained without UDP, and is decoded accordingly.")


def weights_for(checkpoint: Checkpoint, wanted: Weights, backbone: Any) -> Weights:
    """The weights, fitted to the model's sizes. `wanted` gains or loses the extra tokens."""
    mode = getattr(backbone, "position_resize", "bicubic")
    weights = fit_offsets(fit_embedding(checkpoint, wanted, mode), wanted)
    for prefix in _TRAINING_ONLY:
        if not under(prefix, wanted):
            weights = without(weights, f"^{re.escape(prefix)}")
    if isinstance(getattr(backbone, "norm", None), nn.Identity):  # as in ViTDet
        weights = without(weights, r"^backbone\.norm\.")
    if checkpoint.is_mae and "class_token" not in wanted:
        # The official recipe leaves the final norm at its initial values.
        weights.update(under("backbone.norm.", wanted))
    wanted.pop(EXTRA_TOKENS, None)
    if EXTRA_TOKENS in weights and hasattr(backbone, "extra_tokens"):
        backbone.require_loose_tokens(f"The extra tokens of {checkpoint.source}")
        wanted[EXTRA_TOKENS] = weights[EXTRA_TOKENS] = weights[EXTRA_TOKENS].float()
    checks.check_num_heads(checkpoint, weights, wanted, backbone)
    return weights


def _with_fresh_parts(checkpoint: Checkpoint, weights: Weights, wanted: Weights) -> Weights:
    """Fill in, from the new model, what fine-tuning may start anew."""
    heads = {f"heads.{name}.": f"The head for {name}" for name in head_names(wanted)}
    for prefix, title in (heads or {"head.": "The head"}).items():
        head, own_head = under(prefix, weights), under(prefix, wanted)
        fresh = checks.differing(head, own_head)
        if head.keys() != own_head.keys() or any("final_layer" not in key for key in fresh):
            say(f"{title} starts fresh: {checkpoint.source} has {'another' if head else 'none'}.")
            weights = without(weights, f"^{re.escape(prefix)}") | own_head
        elif fresh:
            say(
                f"{title}'s last layer starts fresh: {checkpoint.source} has "
                f"{len(head[fresh[0]])} keypoints, and this model {len(own_head[fresh[0]])}."
            )
            weights = weights | {key: own_head[key] for key in fresh}
    optional = [key for key in wanted if key.startswith(_TRAINING_ONLY) or ".relative." in key]
    if new := [key for key in optional if key not in weights]:
        say(f"Not in {checkpoint.source}, and so new: {first_few(new)}.")
    return weights | {key: wanted[key] for key in new}
