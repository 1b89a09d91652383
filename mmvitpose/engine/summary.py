"""The few lines that say what will run."""

from typing import Any

from mmvitpose.checkpoints import to_plain
from mmvitpose.config.tree import nested_dicts
from mmvitpose.console import say
from mmvitpose.engine.hardware import device_name
from mmvitpose.errors import first_few
from mmvitpose.models.exported import Exported

_RECIPE = ("train_cfg", "model", "optim_wrapper", "param_scheduler", "train_dataloader")


def describe_model(runner: Any) -> None:
    model = runner.bare_model
    if isinstance(model, Exported):
        say(f"Model: {model.describe()}.")
        return
    parts = [getattr(model, name, None) for name in ("backbone", "neck", "head")]
    names = " + ".join(type(part).__name__ for part in parts if part is not None)
    names = model.describe() if hasattr(model, "describe") else names
    size = sum(parameter.numel() for parameter in model.parameters())
    trained = sum(parameter.numel() for parameter in model.parameters() if parameter.requires_grad)
    frozen = f", of which {trained:,} train" if trained < 0.99 * size else ""
    processes = f"{runner.world_size} processes, each on " if runner.world_size > 1 else ""
    say(f"Model: {names}, {size / 1e6:.1f}M parameters{frozen}.")
    say(f"Device: {processes}{device_name()}, {runner.precision.name}.")


def describe_data(title: str, dataset: Any) -> None:
    if hasattr(dataset, "named"):
        for name, part in dataset.named.items():
            describe_data(f"{title}, {name}", part)
        return
    say(f"{title}: {data_summary(dataset)}.")


def data_summary(dataset: Any) -> str:
    if hasattr(dataset, "describe"):
        return dataset.describe()
    boxes = getattr(dataset, "bbox_file", None)
    source = f" from {path}" if (path := boxes or getattr(dataset, "ann_file", None)) else ""
    skipped = getattr(dataset, "skipped", 0)
    unused = f" ({skipped:,} more are crowds or have no keypoints or box)" if skipped else ""
    kind = "detector boxes" if boxes else "instances" if path else "images"
    return f"{len(dataset):,} {kind}{source}{unused}"


def describe_changes(stored: dict[str, Any], current: dict[str, Any]) -> None:
    """Name what a resumed run does differently, which is often an option that was forgotten."""
    before, after = _recipe(stored), _recipe(to_plain(current))
    changes = [
        f"{key} ({before.get(key)} to {after.get(key)})"
        for key in before | after
        if before.get(key) != after.get(key)
    ]
    if changes:
        say(f"Changed since the checkpoint: {first_few(changes, 5)}.")


def _recipe(config: dict[str, Any]) -> dict[str, Any]:
    return {
        f"{path}.{key}": value
        for section in _RECIPE
        for path, entry in nested_dicts(config.get(section), section)
        for key, value in entry.items()
        if not any(nested_dicts(value))
    }
