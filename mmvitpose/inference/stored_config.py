"""Use the config inside a checkpoint as data: it must not import, open or download anything."""

from typing import Any

from mmengine.config import Config
from mmengine.registry import Registry

from mmvitpose.checkpoints import Checkpoint
from mmvitpose.config.tree import nested_dicts
from mmvitpose.errors import InputError
from mmvitpose.registry import KEYPOINT_CODECS, MODELS, TRANSFORMS

# `metainfo` can name a Python file, and `_scope_` a package.
_DROPPED = ("init_cfg", "pretrained", "metainfo", "_scope_")
# All that a test pipeline needs. Other registered transforms import packages or call them by name.
_TRANSFORMS = {"LoadPhoto", "LoadImage", "GetBBoxCenterScale", "UDPCrop", "TopdownAffine"}
_TRANSFORMS |= {"PackCrop", "PackPoseInputs"}


def stored_config(checkpoint: Checkpoint) -> Config:
    """The model and test pipeline that a checkpoint of ours was trained with."""
    stored = checkpoint.content.get("config")
    if not stored:
        raise InputError(
            f"{checkpoint.source} ({checkpoint.layout} layout) stores no config. Name one."
        )
    dataset = (stored.get("test_dataloader") or {}).get("dataset", {})
    model, pipeline = stored["model"], dataset.get("pipeline", [])
    _confine(checkpoint, model, _names(MODELS) | _names(KEYPOINT_CODECS))
    _confine(checkpoint, pipeline, _names(TRANSFORMS) & _TRANSFORMS)
    return Config(dict(model=model, test_dataloader=dict(dataset=dict(pipeline=pipeline))))


def _names(registry: Registry | None) -> set[str]:
    if registry is None:
        return set()
    registry.import_from_location()
    return {*registry.module_dict, *_names(registry.parent)}


def _confine(checkpoint: Checkpoint, section: Any, allowed: set[str]) -> None:
    # mmengine imports any `type` that it does not know.
    for _, entry in nested_dicts(section):
        for key in _DROPPED:
            entry.pop(key, None)
        name = str(entry.get("type", "")).removeprefix("mmvitpose.").removeprefix("mmpose.")
        if "type" in entry and name not in allowed:
            raise InputError(
                f"{checkpoint.source} uses `{entry['type']}`, which a checkpoint may not import. "
                "Name the config that it was trained with."
            )
