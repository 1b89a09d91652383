"""mmengine's loops, with exact resuming and whole-batch predictions."""

from collections.abc import Sequence
from typing import Any

import torch
from mmengine import runner as stock
from mmengine.dist import all_reduce, barrier, broadcast
from mmengine.hooks import EMAHook

from mmvitpose.datasets.seeding import derive_seed, seed_host
from mmvitpose.engine.inference import inference_copy, predict
from mmvitpose.registry import LOOPS
from mmvitpose.signals import Interrupted, StopRequest, interrupt, stop_signals_to

_STEPS_UNASKED = 10  # on several GPUs, where asking whether to stop waits for them all


@LOOPS.register_module()
class EpochBasedTrainLoop(stock.EpochBasedTrainLoop):
    """Seeds every step from its position, so the step count is all the random state there is.

    On Ctrl-C or SIGTERM it finishes its step, calls the hooks' `before_stop`, and raises.
    """

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.steps_done = 0  # unlike `iter`, already counts the step whose hooks are running
        self.history: dict[str, list[dict[str, float]]] = {"train": [], "val": []}
        self._stop, self._asked_at = StopRequest(), 0

    def seek(self, step: int) -> None:
        self._iter = self.steps_done = step
        self._epoch = step // len(self.dataloader)

    def run(self) -> torch.nn.Module:
        self.runner.call_hook("before_train")
        with stop_signals_to(self._stop):
            if self._iter and self._iter % len(self.dataloader) == 0:
                self._validate_if_due()  # an epoch is saved before it is validated
            while self._epoch < self._max_epochs and not self.stop_training:
                self.run_epoch()
                self._validate_if_due()
        self.runner.call_hook("after_train")
        return self.runner.model

    def _validate_if_due(self) -> None:
        self._decide_current_val_interval()
        regular = self._epoch >= self.val_begin and self._epoch % self.val_interval == 0
        if self.runner.val_loop is not None and (regular or self._epoch >= self._max_epochs):
            try:
                self._stop.at_once = True
                if self._stop.number:
                    self._stop(self._stop.number)
                self.runner.val_loop.run()
            except Interrupted:
                # That hook has put its averages in place of the weights.
                if not any(isinstance(hook, EMAHook) for hook in self.runner.hooks):
                    self.runner.call_hook("before_stop")
                raise
            finally:
                self._stop.at_once = False

    def _stop_if_asked(self) -> None:
        """Between two optimiser steps, where all processes agree to."""
        number = self._stop.number
        if self.runner.distributed:
            if torch.cuda.is_initialized() and self._iter < self._asked_at + _STEPS_UNASKED:
                return
            self._asked_at, asked = self._iter, torch.tensor(number)
            all_reduce(asked, "max")
            number = int(asked)
        if number:
            self.runner.call_hook("before_stop")
            barrier()  # a launcher may kill the rest once one has left
            interrupt(number)

    def run_epoch(self) -> None:
        runner, length = self.runner, len(self.dataloader)
        start = self._iter % length
        self.dataloader.batch_sampler.seek(self._epoch, start)
        # Accumulation restarts with each epoch, so that no gradient is pending at its checkpoint.
        runner.optim_wrapper.initialize_count_status(runner.model, start, length)
        runner.call_hook("before_train_epoch")
        runner.model.train()
        for index, batch in enumerate(self.dataloader, start):
            seed = derive_seed(runner.seed, self._epoch, index, runner.rank + 1)
            seed_host(seed)
            if torch.cuda.is_initialized():
                torch.cuda.manual_seed(seed)
            self.steps_done = self._iter + 1
            self.run_iter(index, batch)
            if runner.optim_wrapper.should_update() and index + 1 < length:
                self._stop_if_asked()
        runner.call_hook("after_train_epoch")
        self._epoch += 1
        self._stop_if_asked()


class _Evaluation:
    """What validation and testing share."""

    stage: str
    runner: Any
    evaluator: Any
    _model: Any = None

    def run(self) -> dict[str, Any]:
        # Each process has its own BatchNorm statistics, and the first one's are those saved.
        for buffer in self.runner.bare_model.buffers():
            broadcast(buffer)
        metrics = super().run()  # type: ignore[misc]
        self._model = None
        return metrics

    @torch.no_grad()
    def run_iter(self, idx: int, data_batch: Sequence[dict]) -> None:
        runner = self.runner
        if idx == 0:  # only now, because hooks such as EMAHook first swap the weights
            self._model = inference_copy(runner.bare_model, runner.precision)
        runner.call_hook(f"before_{self.stage}_iter", batch_idx=idx, data_batch=data_batch)
        outputs = predict(self._model, data_batch, runner.precision, self.stage)
        self.evaluator.process(data_samples=outputs, data_batch=data_batch)
        runner.call_hook(
            f"after_{self.stage}_iter", batch_idx=idx, data_batch=data_batch, outputs=outputs
        )


@LOOPS.register_module()
class ValLoop(_Evaluation, stock.ValLoop):
    stage = "val"


@LOOPS.register_module()
class TestLoop(_Evaluation, stock.TestLoop):
    stage = "test"
