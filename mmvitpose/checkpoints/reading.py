"""Open any supported checkpoint as weights in our layout, with what it states about them."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from safetensors.torch import load_file
from torch import Tensor

from mmvitpose.checkpoints.layouts import FULL_ATTENTION, OFFICIAL_DATASETS, recognise
from mmvitpose.checkpoints.onnx_files import METADATA_KEY, meta_from_json
from mmvitpose.checkpoints.sources import is_onnx, locate
from mmvitpose.checkpoints.unpickling import safe_load, safe_unpickle
from mmvitpose.checkpoints.weights import Weights, expert_names, head_names
from mmvitpose.checkpoints.writing import FORMAT_KEY, FORMAT_VERSION
from mmvitpose.errors import InputError, blamed_on_file

_TIMM_HEADS = {"tiny": 3, "small": 6, "base": 12, "large": 16, "huge": 16}
_PLUS_WITHOUT_UDP = ("aic", "ap10k", "apt36k", "wholebody")
_SKELETONS = {"apt36k": "ap10k", "wholebody": "coco_wholebody"}  # mmpose's names for them


@dataclass
class Checkpoint:
    source: str
    layout: str
    weights: Weights
    num_heads: int | None = None
    image_size: tuple[int, ...] | None = None  # (height, width) that it was trained at
    is_mae: bool = False
    content: dict[str, Any] = field(default_factory=dict)  # the whole file, if it is ours
    config: dict[str, Any] = field(default_factory=dict)  # as data, if we wrote the file
    dataset_meta: dict[str, Any] = field(default_factory=dict)
    decoder_num_heads: int | None = None  # of an MAE
    smooth_positions: bool = False  # whether its own code antialiases the table as it resizes it
    structure: dict[str, Any] = field(default_factory=dict)  # as `ViT.structure` gives it
    model_structure: dict[str, Any] = field(default_factory=dict)  # as `ReID.structure` does
    without_udp: set[str] = field(default_factory=set)  # the prefixes of heads trained so
    decoders: list[str] = field(default_factory=list)  # the file's, once one dataset is chosen

    def meta_of(self, dataset: str | None) -> dict[str, Any]:
        """The keypoints of one of its datasets, or else of its first or only one."""
        each = self.dataset_meta.get("datasets", {})
        return each.get(dataset, self.dataset_meta)


def read_content(source: str | Path, path: Path | None = None) -> dict[str, Any]:
    """What the file holds, under its own names."""
    path = path or locate(source)
    if is_onnx(path):
        raise InputError(
            f"{source} is an exported model, which only predicts and tests. Name the checkpoint."
        )
    try:
        readers: dict[str, Any] = {".safetensors": load_file, ".pkl": safe_unpickle}
        content = readers.get(path.suffix.lower(), safe_load)(path)
    except Exception as error:  # a damaged file fails in many ways, depending on where
        raise InputError(_why_unreadable(source, error)) from error
    return content if isinstance(content, dict) else {}


def read_checkpoint(source: str | Path) -> Checkpoint:
    content = read_content(source, path := locate(source))
    with blamed_on_file(f"The checkpoint {source} is incomplete or damaged"):
        if FORMAT_KEY in content:
            return _ours(str(source), content)
        return _foreign(str(source), path, content)


def read_with_advice(source: str | Path, advice: str) -> Checkpoint:
    """For a file that a config names. `advice` ends any error, to say which setting that is."""
    try:
        return read_checkpoint(source)
    except InputError as error:
        raise InputError(f"{error} {advice}") from error


def _why_unreadable(source: str | Path, error: Exception) -> str:
    if isinstance(error, PermissionError):
        return f"Cannot read the checkpoint {source}: {error.strerror}."
    if re.search("GLOBAL|unrecognized function|Can only", str(error)):  # PyTorch's refusals
        return (
            f"The checkpoint {source} holds objects that need code to be run, so it was not read. "
            "Save its state dict alone and load that."
        )
    return (
        f"{source} is truncated, damaged or not a checkpoint. "
        "Download or copy it again; it must be a PyTorch or safetensors file."
    )


def _ours(source: str, content: dict[str, Any]) -> Checkpoint:
    if content[FORMAT_KEY] != FORMAT_VERSION:
        raise InputError(
            f"The checkpoint {source} has format {content[FORMAT_KEY]}, and this release reads "
            f"format {FORMAT_VERSION}. Upgrade mmvitpose."
        )
    meta, weights = content["meta"], content["state_dict"]
    return Checkpoint(
        source,
        "mmvitpose",
        weights,
        meta["num_heads"],
        is_mae="mae_decoder.mask_token" in weights,
        decoder_num_heads=meta.get("decoder_num_heads"),
        content=content,
        config=content["config"],
        dataset_meta=meta.get("dataset_meta", {}),
        structure=meta.get("structure", FULL_ATTENTION),
        model_structure=meta.get("model_structure", {}),
    )


def _foreign(source: str, path: Path, content: Any) -> Checkpoint:
    nest = next((key for key in ("state_dict", "model") if isinstance(content.get(key), dict)), "")
    weights = {
        str(key).removeprefix("module."): value
        for key, value in (content[nest] if nest else content).items()
        if isinstance(value, Tensor) and not str(key).startswith("data_preprocessor.")
    }
    if not weights:
        raise InputError(f"{source} holds no state dict. Save `model.state_dict()` and load that.")

    layout = recognise(weights)
    checkpoint = Checkpoint(
        source, layout.name, layout.convert(weights), model_structure=layout.settings
    )
    # The authors' MAE files are nested like DeiT's, but have no classifier.
    checkpoint.is_mae = nest == "model" and "cls_token" in weights and "head.weight" not in weights
    if layout.marker:  # a public layout, as opposed to our own names saved by other code
        checkpoint.structure = layout.structure
        _describe_official_datasets(checkpoint)
    if layout.name == "official TransReID":
        kind = "jigsaw" if "local_norm.weight" in checkpoint.weights else None
        checkpoint.model_structure = {"grouping.kind": kind}
    if isinstance(meta := content.get("meta"), dict):
        _read_config_text(checkpoint, str(meta.get("cfg") or meta.get("config")))
        _read_class_names(checkpoint, meta)
    elif not nest and path.with_name("config.json").is_file():
        _read_hub_config(checkpoint, path.with_name("config.json"))
    return checkpoint


def _describe_official_datasets(checkpoint: Checkpoint) -> None:
    experts = expert_names(checkpoint.weights)
    if experts:
        checkpoint.without_udp = {f"heads.{name}." for name in _PLUS_WITHOUT_UDP}
    if names := [
        name for name in experts or head_names(checkpoint.weights) if name in OFFICIAL_DATASETS
    ]:
        from mmpose.datasets.datasets.utils import parse_pose_metainfo

        files = {name: f"configs/_base_/datasets/{_SKELETONS.get(name, name)}.py" for name in names}
        each = {name: parse_pose_metainfo(dict(from_file=file)) for name, file in files.items()}
        checkpoint.dataset_meta = {"datasets": each}


def _read_config_text(checkpoint: Checkpoint, text: str) -> None:
    """OpenMMLab files store their config as Python, which is searched here and never run."""
    if heads := re.search(r"\bnum_heads'?\s*[=:]\s*(\d+)", text):
        checkpoint.num_heads = int(heads[1])
    if size := re.search(r"\bimg_size'?\s*[=:]\s*[(\[]\s*(\d+),\s*(\d+)", text):
        checkpoint.image_size = (int(size[1]), int(size[2]))


def _read_class_names(checkpoint: Checkpoint, meta: dict[str, Any]) -> None:
    """From where mmsegmentation 1.x or 0.x stores them."""
    stated = meta.get("dataset_meta")
    names = stated.get("classes") if isinstance(stated, dict) else meta.get("CLASSES")
    if isinstance(names, list | tuple):
        checkpoint.dataset_meta["classes"] = [str(name).strip() for name in names]


def _read_hub_config(checkpoint: Checkpoint, path: Path) -> None:
    try:
        config = json.loads(path.read_bytes())
        if ours := config.get(METADATA_KEY):  # from `export`
            checkpoint.config, checkpoint.dataset_meta = ours["config"], meta_from_json(ours)
        config = config.get("backbone_config") or config
    except (ValueError, AttributeError, LookupError, TypeError) as error:
        raise InputError(f"{path} is not a model's config: {error}.") from error
    checkpoint.is_mae = config.get("model_type") == "vit_mae"
    checkpoint.num_heads = config.get("num_attention_heads")
    checkpoint.decoder_num_heads = config.get("decoder_num_attention_heads")
    checkpoint.smooth_positions = config.get("model_type") == "dinov2_with_registers"
    if timm := re.match(r"(?:vit|deit)_([a-z]+)_", config.get("architecture", "")):
        checkpoint.num_heads = _TIMM_HEADS.get(timm[1])
    if isinstance(config.get("image_size"), list):
        checkpoint.image_size = tuple(config["image_size"])
