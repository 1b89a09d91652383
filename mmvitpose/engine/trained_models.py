from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from mmengine.config import Config
from mmengine.model import revert_sync_batchnorm
from mmengine.registry import DefaultScope
from torch import nn

from mmvitpose.checkpoints import Checkpoint, load_weights, read_checkpoint
from mmvitpose.checkpoints.sources import is_onnx
from mmvitpose.classes import check_skeleton
from mmvitpose.config import blamed_on, read_config, resolve_config, select_test_dataset
from mmvitpose.engine.stored_config import stored_config, stored_steps
from mmvitpose.errors import InputError, blamed_on_file
from mmvitpose.models.exported import Exported, open_exported
from mmvitpose.registry import DATASETS, MODELS


def init_model(
    config: str | Path | Config | None,
    checkpoint: str | Path | Checkpoint | None = None,
    device: str | torch.device = "cpu",
    cfg_options: Mapping[str, Any] | None = None,
    dataset: str | None = None,
    *,
    config_option: str = "--config",
) -> nn.Module:
    """A float32 model in eval mode, with the `cfg` and `dataset_meta` that mmpose's APIs read.

    `config` is a file, the name of an installed config, or None to use the one stored in our own
    checkpoints. Without a checkpoint the weights are untrained, and nothing is downloaded.
    `dataset` chooses among those of a model or checkpoint that has several. An exported
    `checkpoint` (.onnx) takes no config, and only predicts. Errors ask for a config by the name
    `config_option`.
    """
    if isinstance(checkpoint, str | Path) and is_onnx(checkpoint):
        if config is not None or cfg_options or dataset:
            raise InputError(f"{checkpoint} has its settings built in. Give them to `export`.")
        return _exported(checkpoint, device)
    is_named = checkpoint and not isinstance(checkpoint, Checkpoint)
    weights: Any = read_checkpoint(str(checkpoint)) if is_named else checkpoint
    if config is not None:
        model = _built(resolve_config(read_config(config), cfg_options), weights, dataset, False)
    elif weights:
        with blamed_on_file(f"The config in {weights.source} is damaged"):
            cfg = resolve_config(stored_config(weights, config_option), cfg_options)
            model = _built(cfg, weights, dataset, is_stored=bool(weights.config))
        check_skeleton(model.dataset_meta, weights.source)
    else:
        raise InputError("`init_model` needs a config, a checkpoint or both.")
    return model.to(device).eval()


def _built(cfg: Config, weights: Checkpoint | None, dataset: str | None, is_stored: bool) -> Any:
    if dataset:
        cfg.model.dataset = dataset
    with blamed_on(cfg, "test_dataloader", "test_evaluator", "model"):
        select_test_dataset(cfg)
    with DefaultScope.overwrite_default_scope("mmvitpose"):
        with blamed_on(cfg, "model"):
            model = revert_sync_batchnorm(MODELS.build(cfg.model))
        with blamed_on(cfg, "test_dataloader"):
            chosen = getattr(model, "dataset", None)
            meta = weights.meta_of(chosen) if weights and is_stored else _dataset_meta(cfg)
    if weights:
        load_weights(model, weights, meta)
    elif hasattr(model, "set_classes") and meta.get("classes"):
        model.set_classes(meta["classes"])
    model.cfg, model.dataset_meta = cfg, meta
    return model


def without_flip_test(model: Any) -> None:
    if getattr(model, "task", "pose") != "pose":
        raise InputError("`--no-flip` is for pose models.")
    if isinstance(model, Exported):
        model.check_config(dict(test_cfg=dict(flip_test=False)))
    else:
        model.test_cfg = model.cfg.model.test_cfg = {**model.test_cfg, "flip_test": False}


def _exported(source: str | Path, device: str | torch.device) -> nn.Module:
    model: Any = open_exported(source, torch.device(device).type)
    check_skeleton(model.dataset_meta, str(source))
    model.cfg = Config(dict(test_dataloader=dict(dataset=stored_steps(str(source), model.steps))))
    return model.to(device).eval()


def _dataset_meta(config: Config) -> dict[str, Any]:
    """The test set's keypoints or classes, without reading its files."""
    dataset = (config.get("test_dataloader") or {}).get("dataset")
    if not dataset:
        return {}
    kind = DATASETS.get(dataset.type) if isinstance(dataset.type, str) else dataset.type
    return kind._load_metainfo(dataset.get("metainfo"))
