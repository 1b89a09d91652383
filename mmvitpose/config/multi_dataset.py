"""Configs that hold several named datasets."""

import copy
from collections.abc import Mapping
from typing import Any

from mmengine.config import Config, ConfigDict

from mmvitpose.config.tree import as_list
from mmvitpose.errors import check_choice


def is_multi(entry: Any) -> bool:
    """Whether this is a `MultiDataset`. mmpose's wrappers hold a list."""
    return isinstance(entry, Mapping) and isinstance(entry.get("datasets"), Mapping)


def members(dataset: Mapping[str, Any]) -> dict[str, ConfigDict]:
    """Each dataset's whole config."""
    shared = {key: dataset[key] for key in ("pipeline", "test_mode") if dataset.get(key)}
    return {
        name: ConfigDict(copy.deepcopy({**shared, **own}))
        for name, own in dataset["datasets"].items()
        if own is not None
    }


def metrics_for(evaluator: Any, dataset: Mapping[str, Any], name: str) -> list[dict[str, Any]]:
    """One dataset's metrics, with results named after it.

    A metric serves every dataset but those to which its `datasets` gives another.
    """
    metrics = []
    for entry in as_list(evaluator):
        for listed in entry.get("datasets") or {}:
            check_choice("A dataset's name in the evaluator", listed, dataset["datasets"])
        shared = {key: value for key, value in entry.items() if key != "datasets"}
        for metric in as_list((entry.get("datasets") or {}).get(name) or shared):
            named = metric.get("type") != "DumpResults"
            metrics.append({"prefix": name, **metric} if named else metric)
    return metrics


def select_test_dataset(config: Config) -> None:
    """Reduce the test data and its metrics to those of `model.dataset`, or of the first decoder."""
    loader = config.get("test_dataloader") or {}
    if not is_multi(loader.get("dataset")):
        return
    datasets = members(loader["dataset"])
    heads = [name for name, head in (config.model.get("heads") or {}).items() if head is not None]
    name = config.model.get("dataset") or next(iter(heads or datasets))
    check_choice("The dataset", name, datasets)
    config.test_evaluator = metrics_for(config.get("test_evaluator"), loader["dataset"], name)
    loader["dataset"] = datasets[name]
    if not heads:  # one decoder serves them all
        config.model.pop("dataset", None)
