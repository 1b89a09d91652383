import re
import time
from pathlib import Path
from typing import Any

from mmengine.dist import master_only
from mmengine.hooks import Hook

from mmvitpose.console import say
from mmvitpose.errors import InputError
from mmvitpose.files import write_text
from mmvitpose.registry import HOOKS


@HOOKS.register_module()
class CheckpointHook(Hook):
    """Save every `interval` epochs (or steps), at the end, and at least every `minutes`.

    `save_best` names a metric, or is "auto" for the first one. That file has no optimiser state.
    A `max_keep_ckpts` of -1 keeps every checkpoint.
    """

    priority = "VERY_LOW"

    def __init__(
        self,
        interval: int = 1,
        by_epoch: bool = True,
        minutes: float = 10,
        max_keep_ckpts: int = 2,
        save_best: str | None = "auto",
        rule: str = "greater",
    ) -> None:
        if rule not in ("greater", "less"):
            raise ValueError(f"the checkpoint hook's rule is 'greater' or 'less', not {rule!r}")
        self.interval = interval
        self.by_epoch = by_epoch
        self.minutes = minutes
        self.max_keep_ckpts = max_keep_ckpts
        self.save_best = save_best
        self.best_of = max if rule == "greater" else min
        self._due = False
        self._saved_step = 0
        self._saved_at = time.monotonic()

    @master_only
    def after_train_iter(self, runner: Any, batch_idx: int, **_: Any) -> None:
        self._due |= time.monotonic() - self._saved_at >= 60 * self.minutes
        self._due |= not self.by_epoch and self.every_n_train_iters(runner, self.interval)
        accumulating = not runner.optim_wrapper.should_update()
        if self._due and not (
            accumulating or self.end_of_epoch(runner.train_dataloader, batch_idx)
        ):
            self._save(runner, f"iter_{runner.iter + 1}.pth")

    @master_only
    def after_train_epoch(self, runner: Any) -> None:
        regular = self.by_epoch and self.every_n_epochs(runner, self.interval)
        if self._due or regular or self.is_last_train_epoch(runner):
            self._save(runner, f"epoch_{runner.epoch + 1}.pth")

    @master_only
    def before_stop(self, runner: Any) -> None:
        if (step := runner.train_loop.steps_done) != self._saved_step:
            self._save(runner, f"iter_{step}.pth")
        say(f"Saved at step {step:,}.")

    def _save(self, runner: Any, name: str) -> None:
        # In this order, a kill at any point leaves `last_checkpoint` naming a whole file.
        folder = Path(runner.work_dir)
        runner.save_checkpoint(folder, name)
        write_text(folder / "last_checkpoint", str(folder / name))
        self._due, self._saved_at = False, time.monotonic()
        self._saved_step = runner.train_loop.steps_done
        if self.max_keep_ckpts > 0:
            others = [path for path in _matching(folder, r"(epoch|iter)_\d+") if path.name != name]
            others.sort(key=lambda path: path.stat().st_mtime_ns, reverse=True)
            for path in others[self.max_keep_ckpts - 1 :]:
                path.unlink()

    @master_only
    def after_val_epoch(self, runner: Any, metrics: dict[str, Any]) -> None:
        if not (self.save_best and metrics and runner._train_loop):
            return
        metric = next(iter(metrics)) if self.save_best == "auto" else self.save_best
        metric = next(
            (name for name in metrics if metric in (name, name.partition("/")[2])), metric
        )
        if metric not in metrics:
            raise InputError(
                f"`save_best` is {metric!r}, but the metrics are: {', '.join(metrics)}. "
                "Correct `default_hooks.checkpoint.save_best` and continue with `--resume`."
            )
        validations = [entry for entry in runner.train_loop.history["val"] if metric in entry]
        if self.best_of(validations, key=lambda entry: entry[metric])["epoch"] == runner.epoch:
            folder, stem = Path(runner.work_dir), "best_" + re.sub(r"\W+", "_", metric)
            name = f"{stem}_epoch_{runner.epoch}.pth"
            runner.save_checkpoint(folder, name, save_optimizer=False)
            for path in _matching(folder, rf"{stem}_epoch_\d+"):
                if path.name != name:
                    path.unlink()

    @master_only
    def after_train(self, runner: Any) -> None:
        folder = Path(runner.work_dir)
        names = [path.name for path in _matching(folder, r"(best_\w+_)?epoch_\d+")]
        say(f"Checkpoints in {folder}: {', '.join(sorted(names))}")


def _matching(folder: Path, stem: str) -> list[Path]:
    """Only names that this hook writes, so that a user's own copies are never deleted."""
    return [path for path in folder.glob("*.pth") if re.fullmatch(stem, path.stem)]
