import math
import time
from numbers import Real
from typing import Any

import torch
from mmengine.hooks import Hook
from torch import Tensor

from mmvitpose.console import say
from mmvitpose.errors import InputError
from mmvitpose.registry import HOOKS


@HOOKS.register_module()
class LoggerHook(Hook):
    """Every `interval` steps, record the mean losses in the log, history and visualiser back ends.

    In between they stay on the device, so a GPU is not made to wait for each step.
    """

    priority = "ABOVE_NORMAL"

    def __init__(self, interval: int = 20) -> None:
        self.interval = interval
        self._steps: list[Tensor] = []
        self._since = time.monotonic()
        self._empty_batches = 0

    def before_train_epoch(self, runner: Any) -> None:
        self._since, self._empty_batches = time.monotonic(), 0

    def after_train_iter(
        self, runner: Any, batch_idx: int, outputs: dict[str, Tensor], **_: Any
    ) -> None:
        self._steps.append(torch.stack([value.detach().float() for value in outputs.values()]))
        last = self.end_of_epoch(runner.train_dataloader, batch_idx)
        if last or self.every_n_inner_iters(batch_idx, self.interval):
            self._record(runner, list(outputs))

    def _record(self, runner: Any, names: list[str]) -> None:
        steps, self._steps = torch.stack(self._steps).cpu(), []
        means = dict(zip(names, steps.mean(0).tolist(), strict=True))
        labelled = names.index("loss_kpt" if "loss_kpt" in names else "loss")  # not a teacher's
        self._empty_batches += int((steps[:, labelled] == 0).sum())
        step, length, now = runner.iter + 1, len(runner.train_dataloader), time.monotonic()
        # With several groups, mmengine's last one holds the rate before any multiplier.
        means.update(lr=runner.optim_wrapper.param_groups[-1]["lr"])
        seconds, self._since = (now - self._since) / len(steps), now

        figures = "  ".join(f"{name} {value:.4g}" for name, value in means.items())
        runner.logger.info(f"epoch {runner.epoch + 1}  step {step}  {figures}  time {seconds:.3f}")
        if not math.isfinite(means["loss"]):
            raise InputError(
                f"Training diverged: the loss is {means['loss']} by step {step}. "
                "Lower the learning rate, or use `--precision fp32`."
            )
        runner.train_loop.history["train"].append({"epoch": step / length, **means})
        runner.visualizer.add_scalars({**means, "time": seconds}, step=step)

    def after_train_epoch(self, runner: Any) -> None:
        if not self._empty_batches:
            return
        count, length = self._empty_batches, len(runner.train_dataloader)
        problem = f"{count} of the epoch's {length} batches had no label inside their crops."
        if count == length:
            raise InputError(f"{problem} Check that boxes and keypoints are in the image's pixels.")
        say(problem)

    def after_val_epoch(self, runner: Any, metrics: dict[str, Any]) -> None:
        if runner._train_loop:
            values = _numbers(metrics)
            history = runner.train_loop.history["val"]
            history[:] = [entry for entry in history if entry["epoch"] < runner.epoch]
            history.append({"epoch": runner.epoch, **values})
            runner.visualizer.add_scalars(values, step=runner.epoch)

    def after_test_epoch(self, runner: Any, metrics: dict[str, Any]) -> None:
        runner.visualizer.add_scalars(_numbers(metrics))

    def after_run(self, runner: Any) -> None:
        runner.visualizer.close()  # some back ends upload only now


def _numbers(metrics: dict[str, Any]) -> dict[str, float]:
    return {name: float(value) for name, value in metrics.items() if isinstance(value, Real)}
