"""Use the config inside a checkpoint as data: it must not import, open or download anything."""

from typing import Any

from mmengine.config import Config

from mmvitpose.checkpoints import Checkpoint
from mmvitpose.config import read_config
from mmvitpose.config.multi_dataset import is_multi, members
from mmvitpose.config.tree import nested_dicts
from mmvitpose.errors import InputError
from mmvitpose.models.backbones.vit import SIZES
from mmvitpose.registry import KEYPOINT_CODECS, MODELS, registered_classes

# `metainfo` can name a Python file, `_scope_` a package, and `distiller` a teacher's files.
_DROPPED = ("init_cfg", "pretrained", "metainfo", "_scope_", "distiller")
# Being registered is not enough: mmpose's distiller, for one, runs the config files that it names.
_MODEL_MODULES = (
    *("mmvitpose.models.", "torch.nn.modules.", "mmpose.codecs."),
    *(f"mmpose.models.{part}." for part in ("backbones", "necks", "heads.heatmap_heads")),
    *("mmpose.models.losses.heatmap_loss", "mmpose.models.data_preprocessors."),
    "mmpose.models.pose_estimators.topdown",
)
_TRANSFORMS = {
    *("LoadPhoto", "GetBBoxCenterScale", "UDPCrop", "PackCrop"),
    *("ResizePerson", "PackPerson"),
    *("LoadLabels", "PackSegments", "LoadFrame", "PackFrame"),
    *("LoadImage", "TopdownAffine", "PackPoseInputs"),
}


def stored_config(checkpoint: Checkpoint) -> Config:
    """The model and test pipeline that a checkpoint of ours was trained with."""
    stored = checkpoint.content.get("config")
    if not stored and (name := _installed_config(checkpoint)):
        return read_config(name)
    if not stored:
        raise InputError(
            f"{checkpoint.source} ({checkpoint.layout} layout) stores no config. Name one, "
            "as `--config` or `config`."
        )
    if "knowledge_token" in checkpoint.weights:  # its config names the teacher's file
        raise InputError(f"{checkpoint.source} holds a knowledge token alone. Name its config.")
    dataset = (stored.get("test_dataloader") or {}).get("dataset", {})
    if is_multi(dataset):
        parts = {
            name: dict(pipeline=own.get("pipeline", [])) for name, own in members(dataset).items()
        }
        dataset = dict(datasets=parts)
    else:
        dataset = dict(pipeline=dataset.get("pipeline", []))
    model = stored["model"]
    model.pop("pose", None)  # names a model that only training needs
    classes = registered_classes(MODELS) | registered_classes(KEYPOINT_CODECS)
    allowed = {
        name
        for name, cls in classes.items()
        if cls.__module__.startswith(_MODEL_MODULES) and ".distillers." not in cls.__module__
    }
    _confine(checkpoint, model, allowed)
    _confine(checkpoint, dataset, _TRANSFORMS)
    return Config(dict(model=model, test_dataloader=dict(dataset=dataset)))


def _installed_config(checkpoint: Checkpoint) -> str | None:
    """The hub's ViTPose files state their size, so those for COCO need no config."""
    weights = checkpoint.weights
    final = weights.get("head.final_layer.weight", weights.get("heads.coco.final_layer.weight"))
    if checkpoint.layout != "Hugging Face ViTPose" or final is None or len(final) != 17:
        return None
    width = len(weights["backbone.norm.weight"])
    size = next((name[0] for name in SIZES if name != "tiny" and SIZES[name].width == width), None)
    return size and f"vitpose_{size}{'_simple' * (final.shape[-1] == 3)}_coco.py"


def _confine(checkpoint: Checkpoint, section: Any, allowed: set[str]) -> None:
    # mmengine imports any `type` that it does not know.
    for _, entry in nested_dicts(section):
        for key in _DROPPED:
            entry.pop(key, None)
        name = str(entry.get("type", "")).removeprefix("mmvitpose.").removeprefix("mmpose.")
        if "type" in entry and name not in allowed:
            raise InputError(
                f"{checkpoint.source} uses `{entry['type']}`, which a checkpoint may not ask for. "
                "Name the config that it was trained with, as `--config` or `config`."
            )
