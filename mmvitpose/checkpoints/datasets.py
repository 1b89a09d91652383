"""Move weights between models of one dataset and of several.

A model of several has `heads.NAME.*` for `head.*`, and may have `mlp.experts.NAME.*`: the last
rows of each block's `mlp.fc2`, for that dataset.
"""

import re
from dataclasses import replace

import torch

from mmvitpose.checkpoints.reading import Checkpoint
from mmvitpose.checkpoints.weights import EXPERT, HEAD, Weights, expert_names, head_names, without
from mmvitpose.console import say
from mmvitpose.errors import InputError


def for_one_dataset(checkpoint: Checkpoint, asked: str | None, dataset_meta: dict) -> Checkpoint:
    """A plain model's weights: the decoder and expert of `asked`, or of the model's own dataset."""
    weights = checkpoint.weights
    heads, experts = head_names(weights), expert_names(weights)
    if not (names := experts or heads):
        # A model that was fine-tuned from one dataset's part still has that name in its config.
        stored = checkpoint.config.get("model", {})
        if asked and asked != stored.get("dataset"):
            raise InputError(
                f"{checkpoint.source} holds one decoder and no experts, so there is no dataset "
                f"{asked!r} to choose. Leave the name out."
            )
        return checkpoint
    if asked and asked not in names:
        raise InputError(
            f"{checkpoint.source} has no dataset {asked!r}. Choose one of: {', '.join(names)}."
        )
    name = asked or _own_name(checkpoint, names, dataset_meta)
    chosen = {
        re.sub(HEAD, "head.", key): weights[key]
        for key in weights
        if key.startswith(f"heads.{name}.")
    }
    for key, rows in weights.items():
        if (found := re.match(EXPERT, key)) and found[2] == name:
            shared = f"{found[1]}.fc2.{found[3]}"
            chosen[shared] = torch.cat([weights[shared], rows])
    steps = ["merged the expert"] * bool(experts) + ["took the decoder"] * (name in heads)
    say(f"Dataset {name}, of {', '.join(names)} in {checkpoint.source}: {' and '.join(steps)}.")
    return replace(
        checkpoint,
        weights=without(weights, f"{EXPERT}|{HEAD}") | chosen,
        dataset_meta=checkpoint.meta_of(name),
        without_udp={"head."} if f"heads.{name}." in checkpoint.without_udp else set(),
        decoders=heads,
    )


def _own_name(checkpoint: Checkpoint, names: list[str], dataset_meta: dict) -> str:
    """The file's dataset with the same keypoints, by preference of the same name; or its first."""
    own, keypoints = dataset_meta.get("dataset_name"), dataset_meta.get("keypoint_id2name")
    alike = [
        name for name in names if checkpoint.meta_of(name).get("keypoint_id2name") == keypoints
    ] or names
    return own if own in alike else alike[0]


def for_several_datasets(checkpoint: Checkpoint, wanted: Weights, fine_tune: bool) -> Checkpoint:
    """The weights for `wanted`'s datasets. Only in fine-tuning may the file lack one."""
    weights, names = dict(checkpoint.weights), head_names(wanted) or expert_names(wanted)
    heads, experts = head_names(weights), expert_names(weights)
    if not fine_tune and (absent := [name for name in names if name not in heads]):
        held = f"decoders for {', '.join(heads)}" if heads else "at most one decoder"
        raise InputError(
            f"{checkpoint.source} holds {held}, and this config also needs {', '.join(absent)}. "
            "Use the config of one dataset, or fine-tune with `--cfg-options load_from=FILE`."
        )
    if (bias := weights.get("head.final_layer.bias")) is not None:
        # A plain model's decoder goes to its own dataset, or to the first that it fits.
        fitting = [
            name for name in names if len(wanted[f"heads.{name}.final_layer.bias"]) == len(bias)
        ] or names
        own = checkpoint.dataset_meta.get("dataset_name")
        name = own if own in fitting else fitting[0]
        weights = {re.sub(r"^head\.", f"heads.{name}.", key): weights[key] for key in weights}
    if fine_tune and (new := [name for name in expert_names(wanted) if name not in experts]):
        origin = f"the expert of {experts[0]}" if experts else "the last rows of each block"
        say(f"The experts for {', '.join(new)} start from {origin}.")
        weights |= _new_experts(weights, wanted, experts[0] if experts else None)
    if unused := [name for name in experts or heads if name not in names]:
        say(f"Not used from {checkpoint.source}: {', '.join(unused)}.")
        weights = without(
            weights, rf"(^heads|\.mlp\.experts)\.({'|'.join(map(re.escape, unused))})\."
        )
    return replace(checkpoint, weights=weights)


def _new_experts(weights: Weights, wanted: Weights, model_expert: str | None) -> Weights:
    """Copies of `model_expert` or, in a file without experts, of `fc2`'s last rows."""
    made = {}
    for key, rows in wanted.items():
        found = re.match(EXPERT, key)
        if not found or key in weights or (shared := f"{found[1]}.fc2.{found[3]}") not in weights:
            continue
        if model_expert:
            made[key] = weights[f"{found[1]}.experts.{model_expert}.{found[3]}"]
        else:
            made[shared], made[key] = weights[shared][: -len(rows)], weights[shared][-len(rows) :]
    return made
