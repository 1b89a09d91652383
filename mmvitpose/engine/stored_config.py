"""Use the config inside a checkpoint as data: it must not import, open or download anything."""

import copy
from collections.abc import Mapping
from typing import Any

import torch
from mmengine.config import Config
from mmengine.registry import DefaultScope, Registry
from torch import Tensor
from torch.nn.modules.module import register_module_parameter_registration_hook

from mmvitpose.checkpoints import Checkpoint
from mmvitpose.config import blamed_on, read_config
from mmvitpose.config.multi_dataset import is_multi, members
from mmvitpose.config.tree import nested_dicts
from mmvitpose.errors import InputError
from mmvitpose.models.backbones.vit import SIZES
from mmvitpose.registry import (
    DATASETS,
    KEYPOINT_CODECS,
    METRICS,
    MODELS,
    TRANSFORMS,
    registered_classes,
)

# `from_file` names a Python file, `_scope_` a package, and `distiller` a teacher's files.
_DROPPED = ("init_cfg", "pretrained", "from_file", "_scope_", "distiller", "outfile_prefix")
_DROPPED_FROM_MODELS = ("metainfo", "pose")  # a Python file, and a model that only training needs
# Being registered is not enough: mmpose's distiller, for one, runs the config files that it names.
_MODEL_MODULES = (
    *("mmvitpose.models.", "torch.nn.modules.", "mmpose.codecs."),
    *(f"mmpose.models.{part}." for part in ("backbones", "necks", "heads.heatmap_heads")),
    *("mmpose.models.losses.heatmap_loss", "mmpose.models.data_preprocessors."),
    "mmpose.models.pose_estimators.topdown",
)
_STOCK_TRANSFORMS = {"GetBBoxCenterScale", "LoadImage", "TopdownAffine", "PackPoseInputs"}
_METRIC_MODULES = ("mmvitpose.evaluation.", "mmpose.evaluation.metrics.keypoint_2d_metrics")


def stored_config(checkpoint: Checkpoint, option: str = "--config") -> Config:
    """The model and test pipeline that a checkpoint of ours was trained with."""
    stored = copy.deepcopy(checkpoint.config)
    if not stored and (name := _installed_config(checkpoint)):
        return read_config(name)
    if not stored:
        raise InputError(
            f"{checkpoint.source} ({checkpoint.layout} layout) stores no config. Name one, "
            f"as {_named(option)}."
        )
    if "knowledge_token" in checkpoint.weights:  # its config names the teacher's file
        raise InputError(f"{checkpoint.source} holds a knowledge token alone. Name its config.")
    dataset = (stored.get("test_dataloader") or {}).get("dataset", {})
    if is_multi(dataset):
        parts = members(dataset).items()
        dataset = dict(datasets={name: stored_steps(checkpoint.source, own) for name, own in parts})
    else:
        dataset = stored_steps(checkpoint.source, dataset)
    allowed = _names(MODELS, *_MODEL_MODULES) | _names(KEYPOINT_CODECS, *_MODEL_MODULES)
    _confine(checkpoint.source, stored["model"], allowed, _DROPPED_FROM_MODELS, option)
    config = Config(dict(model=stored["model"], test_dataloader=dict(dataset=dataset)))
    _check_size(checkpoint, config)
    return config


def _check_size(checkpoint: Checkpoint, config: Config) -> None:
    """A small file must not ask for a huge model. So it is first built without memory."""
    weights = checkpoint.weights
    room = [2 * len(weights) + 1000, 2 * sum(own.numel() for own in weights.values()) + 10**7]

    def count(_module: Any, _name: str, weight: Tensor | None) -> None:
        room[0], room[1] = room[0] - 1, room[1] - (0 if weight is None else weight.numel())
        if min(room) < 0:
            raise InputError(f"{checkpoint.source} has the config of a larger model than it holds.")

    with (
        register_module_parameter_registration_hook(count),
        torch.device("meta"),
        DefaultScope.overwrite_default_scope("mmvitpose"),
        blamed_on(config, "model"),
    ):
        MODELS.build(copy.deepcopy(config.model))


def stored_steps(source: str, dataset: Mapping[str, Any]) -> dict[str, Any]:
    """Of a test set's config, only how it turns a photo into the model's input."""
    steps = input_steps(dataset)
    _confine(source, steps, _transforms())
    return steps


def input_steps(dataset: Mapping[str, Any]) -> dict[str, Any]:
    return dict(pipeline=dataset.get("pipeline", []), whole_frame=bool(dataset.get("whole_frame")))


def stored_data(checkpoint: Checkpoint) -> dict[str, Any]:
    """The sections that read and score its labelled data. Training's pipeline is left out."""
    stored = copy.deepcopy(checkpoint.config)
    sections: dict[str, Any] = {
        name: dict(dataset=(stored.get(name) or {}).get("dataset"))
        for name in ("train_dataloader", "val_dataloader")
    }
    for _, entry in nested_dicts(sections["train_dataloader"]):
        entry.pop("pipeline", None)
    sections["val_evaluator"] = stored.get("val_evaluator")
    allowed = _names(DATASETS, "mmvitpose.datasets.") | _names(METRICS, *_METRIC_MODULES)
    _confine(checkpoint.source, sections, allowed | _transforms())
    return sections


def _installed_config(checkpoint: Checkpoint) -> str | None:
    """The hub's ViTPose files state their size, so those for COCO need no config."""
    weights = checkpoint.weights
    final = weights.get("head.final_layer.weight", weights.get("heads.coco.final_layer.weight"))
    if checkpoint.layout != "Hugging Face ViTPose" or final is None or len(final) != 17:
        return None
    width = len(weights["backbone.norm.weight"])
    size = next((name[0] for name in SIZES if name != "tiny" and SIZES[name].width == width), None)
    return size and f"vitpose_{size}{'_simple' * (final.shape[-1] == 3)}_coco.py"


def _named(option: str) -> str:
    return f"`{option}` or `{option.removeprefix('--').replace('-', '_')}`"


def _transforms() -> set[str]:
    return _names(TRANSFORMS, "mmvitpose.datasets.") | _STOCK_TRANSFORMS


def _names(registry: Registry, *modules: str) -> set[str]:
    return {
        name
        for name, cls in registered_classes(registry).items()
        if cls.__module__.startswith(modules) and ".distillers." not in cls.__module__
    }


def _confine(
    source: str,
    section: Any,
    allowed: set[str],
    dropped: tuple[str, ...] = (),
    option: str = "--config",
) -> None:
    # mmengine imports any `type` that it does not know.
    for path, entry in nested_dicts(section):
        for key in (*_DROPPED, *dropped):
            entry.pop(key, None)
        name = str(entry.get("type", "")).removeprefix("mmvitpose.").removeprefix("mmpose.")
        is_half_of_body = ".keypoint_info." in path and name in ("", "upper", "lower")
        if "type" in entry and name not in allowed and not is_half_of_body:
            raise InputError(
                f"{source} uses `{entry['type']}`, which a checkpoint may not ask for. "
                f"Name the config that it was trained with, as {_named(option)}."
            )
