import time
from datetime import timedelta
from typing import Any

from mmengine.dist import master_only
from mmengine.hooks import Hook
from rich.progress import BarColumn, Progress, TextColumn

from mmvitpose.console import console, say
from mmvitpose.registry import HOOKS


class Bar:
    """A live bar on a terminal. In a file or a pipe, a line now and then."""

    def __init__(self, total: int, done: int = 0) -> None:
        self.total, self.first = total, done
        self.items = 0
        self.started = self.shown = time.monotonic()
        self.period = 0.5 if console.is_interactive else 30
        self.live = Progress(
            TextColumn("{task.description}"),
            BarColumn(),
            TextColumn("{task.fields[status]}"),
            console=console,
            transient=True,
            auto_refresh=False,  # its thread would be forked into the loader's workers
            disable=not console.is_interactive,
        )
        self.task = self.live.add_task("", total=total, completed=done, status="")
        self.live.start()

    def advance(self, title: str, done: int, items: int, loss: Any = None) -> None:
        self.items += items
        now = time.monotonic()
        if now - self.shown < self.period and done != self.first + 1:
            return
        self.shown, elapsed = now, now - self.started
        left = timedelta(seconds=round(elapsed / (done - self.first) * (self.total - done)))
        status = f"{self.items / elapsed:,.1f} samples/s  {left} left"
        if loss is not None:  # read only here, because reading it waits for the GPU
            status = f"loss {loss.item():.3g}  {status}"
        if console.is_interactive:
            self.live.update(
                self.task, completed=done, description=title, status=status, refresh=True
            )
        else:
            console.print(f"{title}  {done / self.total:.0%}  {status}")

    def close(self) -> None:
        if console.is_interactive:
            self.live.stop()


@HOOKS.register_module()
class ProgressHook(Hook):
    """Loss, speed and time left. While training, speed and time include validating and saving."""

    priority = "NORMAL"
    bar: Bar

    @master_only
    def before_train(self, runner: Any) -> None:
        say(
            f"Schedule: {runner.max_epochs} epochs of {len(runner.train_dataloader):,} steps, "
            f"total batch {runner.total_batch}."
        )
        say(f"Log: {runner.logger.log_file}")
        self.bar = Bar(runner.max_iters, runner.iter)

    @master_only
    def after_train_iter(self, runner: Any, data_batch: dict, outputs: dict, **_: Any) -> None:
        title = f"Epoch {runner.epoch + 1}/{runner.max_epochs}"
        items = len(data_batch["inputs"]) * runner.world_size
        self.bar.advance(title, runner.iter + 1, items, outputs["loss"])

    @master_only
    def before_val_iter(self, runner: Any, batch_idx: int, **_: Any) -> None:
        if runner._train_loop:
            title = f"Validating {batch_idx + 1}/{len(runner.val_dataloader)}"
            self.bar.live.update(self.bar.task, description=title, refresh=True)

    @master_only
    def after_train(self, runner: Any) -> None:
        self.bar.close()

    @master_only
    def before_test(self, runner: Any) -> None:
        self.bar = Bar(len(runner.test_dataloader))

    @master_only
    def after_test_iter(self, runner: Any, batch_idx: int, data_batch: dict, **_: Any) -> None:
        self.bar.advance("Testing", batch_idx + 1, len(data_batch["inputs"]) * runner.world_size)

    @master_only
    def after_test_epoch(self, runner: Any, **_: Any) -> None:
        self.bar.close()
