"""Options that change several keys of a config at once."""

import os
from pathlib import Path

from mmengine.config import Config

from mmvitpose.config.multi_dataset import is_multi
from mmvitpose.config.tree import as_list, nested_dicts
from mmvitpose.errors import InputError

SCHEDULE_KEYS = ("begin", "end", "T_max", "step_size", "total_steps", "milestones", "periods")
_FILE_KEYS = ("ann_file", "bbox_file", "headbox_file")


def move_data(config: Config, data_root: str) -> None:
    """Point every dataset at `data_root`, along with each file that lay under its old root.

    The parts of a `MultiDataset` keep their places in their common folder, and that moves.
    """
    data_root = str(Path(data_root).expanduser())
    if not any("data_root" in entry for _, entry in nested_dicts(config)):
        raise InputError("`--data-root` has nothing to move: no dataset here sets `data_root`.")
    common = _common_root(config)
    for split in ("train", "val", "test"):
        sections = [config.get(f"{split}_dataloader"), config.get(f"{split}_evaluator")]
        entries = [entry for _, entry in nested_dicts(sections)]
        old_roots = {common or entry["data_root"] for entry in entries if entry.get("data_root")}
        for entry in entries:
            for key in _FILE_KEYS:
                # A dataset joins its own root and `ann_file`. It takes the other files as given.
                if entry.get(key) and not (key == "ann_file" and "data_root" in entry):
                    entry[key] = _moved(entry[key], old_roots, data_root)
            if "data_root" in entry:
                old = entry["data_root"]
                entry["data_root"] = _moved(old, old_roots, data_root) if common else data_root


def _common_root(config: Config) -> str | None:
    roots = [
        part["data_root"]
        for _, entry in nested_dicts(config)
        if is_multi(entry)
        for _, part in nested_dicts(entry["datasets"])
        if part.get("data_root")
    ]
    if len({os.path.isabs(root) for root in roots}) > 1:
        raise InputError(
            "`--data-root` cannot move datasets with both absolute and relative roots."
        )
    return (os.path.commonpath(roots) or ".") if roots else None


def _moved(file: str, old_roots: set[str], new_root: str) -> str:
    for root in old_roots:
        if Path(file).is_relative_to(root):
            return str(new_root / Path(file).relative_to(root))
    return file


def set_epochs(config: Config, epochs: int) -> None:
    """Stretch or shrink the schedule: warm-up, decay and the validation interval alike."""
    loop = config.train_cfg
    ratio = epochs / loop.max_epochs
    if ratio == 1:
        return
    loop.max_epochs = epochs
    for key in loop.keys() & {"val_interval", "val_begin"}:
        loop[key] = max(1, round(loop[key] * ratio))
    if loop.get("dynamic_intervals"):
        loop.dynamic_intervals = [
            tuple(max(1, round(value * ratio)) for value in pair) for pair in loop.dynamic_intervals
        ]
    for scheduler in as_list(config.get("param_scheduler")):
        if str(scheduler.get("type")).startswith(("Exponential", "ReduceOnPlateau")):
            raise InputError(
                f"`--epochs` cannot rescale {scheduler.type}. Set `train_cfg.max_epochs` instead."
            )
        for key in scheduler.keys() & SCHEDULE_KEYS:
            value = scheduler[key]
            is_list = isinstance(value, list | tuple)
            scheduler[key] = [item * ratio for item in value] if is_list else value * ratio
        if scheduler.get("by_epoch", True):  # its turning points now fall inside epochs
            scheduler.convert_to_iter_based = True


def set_boxes(config: Config, boxes: str) -> None:
    """Test with the labelled boxes ("gt"), or with a detector's file."""
    dataset = config.test_dataloader.dataset
    for part in dataset.datasets.values() if is_multi(dataset) else [dataset]:
        if isinstance(part, dict):
            part["bbox_file"] = None if boxes == "gt" else boxes
