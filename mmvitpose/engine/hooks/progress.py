from typing import Any

from mmengine.dist import master_only
from mmengine.hooks import Hook

from mmvitpose.console import say
from mmvitpose.progress import Bar
from mmvitpose.registry import HOOKS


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
