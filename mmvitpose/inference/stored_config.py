"""Use the config inside a checkpoint as data: it must not import, open or download anything."""

from typing import Any

from mmengine.config import Config

from mmvitpose.checkpoints import Checkpoint
from mmvitpose.config.tree import nested_dicts
from mmvitpose.errors import InputError
from mmvitpose.registry import KEYPOINT_CODECS, MODELS, registered_classes

# `metainfo` can name a Python file, and `_scope_` a package.
_DROPPED = ("init_cfg", "pretrained", "metainfo", "_scope_")
# Being registered is not enough: mmpose's distiller, for one, runs the config files that it names.
_MODEL_MODULES = (
    *("mmvitpose.models.", "torch.nn.modules.", "mmpose.codecs."),
    *(f"mmpose.models.{part}." for part in ("backbones", "necks", "heads.heatmap_heads")),
    *("mmpose.models.losses.heatmap_loss", "mmpose.models.data_preprocessors."),
    "mmpose.models.pose_estimators.topdown",
)
_TRANSFORMS = {
    *("LoadPhoto", "GetBBoxCenterScale", "UDPCrop", "PackCrop"),
    *("LoadImage", "TopdownAffine", "PackPoseInputs"),
}


def stored_config(checkpoint: Checkpoint) -> Config:
    """The model and test pipeline that a checkpoint of ours was trained with."""
    stored = checkpoint.content.get("config")
    if not stored:
        raise InputError(
            f"{checkpoint.source} ({checkpoint.layout} layout) stores no config. Name one."
        )
    dataset = (stored.get("test_dataloader") or {}).get("dataset", {})
    model, pipeline = stored["model"], dataset.get("pipeline", [])
    classes = registered_classes(MODELS) | registered_classes(KEYPOINT_CODECS)
    parts = {name for name, cls in classes.items() if cls.__module__.startswith(_MODEL_MODULES)}
    _confine(checkpoint, model, parts)
    _confine(checkpoint, pipeline, _TRANSFORMS)
    return Config(dict(model=model, test_dataloader=dict(dataset=dict(pipeline=pipeline))))


def _confine(checkpoint: Checkpoint, section: Any, allowed: set[str]) -> None:
    # mmengine imports any `type` that it does not know.
    for _, entry in nested_dicts(section):
        for key in _DROPPED:
            entry.pop(key, None)
        name = str(entry.get("type", "")).removeprefix("mmvitpose.").removeprefix("mmpose.")
        if "type" in entry and name not in allowed:
            raise InputError(
                f"{checkpoint.source} uses `{entry['type']}`, which a checkpoint may not ask for. "
                "Name the config that it was trained with."
            )
