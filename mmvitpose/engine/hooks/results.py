import json
from pathlib import Path
from typing import Any

import mmengine
from mmengine.dist import master_only
from mmengine.hooks import Hook
from rich import box
from rich.table import Table
from rich.text import Text

from mmvitpose.checkpoints import to_plain
from mmvitpose.console import console, say
from mmvitpose.files import write_text
from mmvitpose.registry import HOOKS
from mmvitpose.visualization import headlines, save_curves


@HOOKS.register_module()
class ResultsHook(Hook):
    """Write `metrics.json` and `curves.png`, and print the metrics. `out` gets a copy of them."""

    priority = "BELOW_NORMAL"

    def __init__(self, out: str | None = None) -> None:
        self.out = out
        self._latest: dict[str, Any] = {}
        self._per_class: dict[str, dict[str, float | None]] = {}
        self._row = "class"

    @master_only
    def after_val_epoch(self, runner: Any, metrics: dict[str, Any]) -> None:
        self._save(runner, metrics, runner.val_loop)
        if runner._train_loop and metrics:
            scores = ", ".join(f"{name} {metrics[name]:.3f}" for name in headlines(metrics))
            say(f"Epoch {runner.epoch}: {scores}")
            if runner.epoch < runner.max_epochs:
                save_curves(runner.train_loop.history, Path(runner.work_dir, "curves.png"))

    @master_only
    def after_train(self, runner: Any) -> None:
        self._print("Validation")
        save_curves(runner.train_loop.history, path := Path(runner.work_dir, "curves.png"))
        say(f"Curves: {path}")

    @master_only
    def after_test_epoch(self, runner: Any, metrics: dict[str, Any]) -> None:
        self._save(runner, metrics, runner.test_loop)
        self._print("Test")
        say(f"Metrics: {Path(runner.work_dir, 'metrics.json')}")
        if self.out:
            mmengine.dump(to_plain(metrics), self.out)

    def _save(self, runner: Any, metrics: dict[str, Any], loop: Any) -> None:
        self._latest, dataset = to_plain(metrics), loop.dataloader.dataset
        for metric in loop.evaluator.metrics:
            if hasattr(metric, "per_class"):
                self._per_class, self._row = (
                    metric.per_class,
                    getattr(metric, "table_title", "class"),
                )
                text = json.dumps(metric.per_class, indent=2)
                write_text(Path(runner.work_dir, f"per_{self._row}.json"), text + "\n")
        parts = dataset.named.values() if hasattr(dataset, "named") else [dataset]
        if boxes := [str(part.bbox_file or "gt") for part in parts if hasattr(part, "bbox_file")]:
            self._latest["boxes"] = ", ".join(dict.fromkeys(boxes))
        text = json.dumps(self._latest, indent=2)
        runner.logger.info(f"Metrics: {text}")
        write_text(Path(runner.work_dir, "metrics.json"), text + "\n")

    def _print(self, title: str) -> None:
        numbers = {name: value for name, value in self._latest.items() if isinstance(value, float)}
        if not numbers:
            return
        if boxes := self._latest.get("boxes"):
            title += " with labelled boxes (gt)" if boxes == "gt" else f" with the boxes in {boxes}"
        table = Table(box=box.SIMPLE_HEAD, show_header=False)
        # Two columns of metrics, which puts COCO's precision beside its recall.
        cells = [(name, f"{value:.3f}") for name, value in numbers.items()]
        half = (len(cells) + 1) // 2
        for left, right in zip(cells[:half], [*cells[half:], ()], strict=False):
            table.add_row(*left, "", *right)
        console.print(f"{title}:")
        if self._per_class:
            console.print(_class_table(self._row, self._per_class))
        console.print(table)


def _class_table(title: str, per_class: dict[str, dict[str, float | None]]) -> Table:
    table = Table(title, *next(iter(per_class.values())), box=box.SIMPLE_HEAD)
    for name, row in per_class.items():
        table.add_row(Text(name), *("-" if own is None else f"{own:.3f}" for own in row.values()))
    return table
