from pathlib import Path
from typing import Any

import mmengine.runner
import torch
from mmengine.config import Config
from mmengine.device import get_device
from mmengine.dist import is_distributed, is_main_process
from mmengine.evaluator import Evaluator
from mmengine.hooks import EMAHook
from mmengine.logging import MMLogger
from mmengine.model import MMDistributedDataParallel, is_model_wrapper
from mmengine.optim import OptimWrapper
from torch import nn

from mmvitpose.checkpoints import (
    Checkpoint,
    load_weights,
    new_checkpoint,
    read_checkpoint,
    write_checkpoint,
)
from mmvitpose.checkpoints.sources import is_onnx
from mmvitpose.config import blamed_on
from mmvitpose.config.multi_dataset import metrics_for
from mmvitpose.config.tree import as_list, inert
from mmvitpose.console import prints_to_log, quieten, say
from mmvitpose.datasets import MultiDataset
from mmvitpose.engine import loaders, schedule, work_dir
from mmvitpose.engine.compilation import compile_blocks
from mmvitpose.engine.frozen_models import start_distiller, start_pose_guide
from mmvitpose.engine.hardware import explain_lost_process, join_processes, reuse_freed_memory
from mmvitpose.engine.memory import LESS_MEMORY_IN_TRAINING, checkpoint_activations
from mmvitpose.engine.precision import Precision, widen_stock_head
from mmvitpose.engine.summary import describe_changes, describe_data, describe_model
from mmvitpose.errors import InputError, explain_out_of_memory
from mmvitpose.evaluation import MultiDatasetEvaluator, OrderedEvaluator
from mmvitpose.evaluation.evaluator import show_dataset
from mmvitpose.files import write_text
from mmvitpose.models.exported import Exported, open_exported
from mmvitpose.registry import MODELS, RUNNERS, registered_classes

DEFAULT_HOOKS = {
    "param_scheduler": "ParamSchedulerHook",
    "logger": "LoggerHook",
    "progress": "ProgressHook",
    "results": "ResultsHook",
    "checkpoint": "CheckpointHook",
}


@RUNNERS.register_module()
class Runner(mmengine.runner.Runner):
    """mmengine's Runner, on any device and in any precision, with strict and safe checkpoints."""

    optim_wrapper: Any
    param_schedulers: Any
    _train_dataloader: Any
    _training_set: Any = None
    prior_source: dict[str, Any] | None = None  # the training dataset, if a test may need its boxes

    @property
    def bare_model(self) -> Any:
        return self.model.module if is_model_wrapper(self.model) else self.model

    @property
    def accumulation(self) -> int:
        return self.cfg.optim_wrapper.get("accumulative_counts", 1)

    @property
    def total_batch(self) -> int:
        return self.cfg.train_dataloader.batch_size * self.world_size * self.accumulation

    # Setting up

    def setup_env(self, env_cfg: dict[str, Any]) -> None:
        if self.distributed and not is_distributed():
            join_processes(self.launcher, env_cfg.get("dist_cfg", {}))
        super().setup_env(env_cfg)
        reuse_freed_memory()
        self.precision = Precision.choose(self.cfg.get("precision", "auto"), get_device())

    def set_randomness(self, *args: Any, **options: Any) -> None:
        with blamed_on(self.cfg, "randomness"):
            super().set_randomness(*args, **options)

    def build_logger(self, *args: Any, **options: Any) -> MMLogger:
        logger = super().build_logger(*args, **options)
        quieten(logger, is_main_process())
        return logger

    def build_model(self, model: Any) -> nn.Module:
        if is_onnx(self.cfg.get("load_from")) and not self._train_dataloader:
            return open_exported(self.cfg.load_from, get_device(), self.cfg.model)
        if isinstance(model, dict) and self._train_dataloader:
            model = self._sized_by_data(model)
        with blamed_on(self.cfg, "model"):
            model = super().build_model(model)
        widen_stock_head(model, self.precision)
        compile_blocks(model.to(get_device()), self.cfg.get("compile", False))
        return model

    def _sized_by_data(self, model: dict[str, Any]) -> dict[str, Any]:
        """Fill in the settings that a model takes from its training data, such as its classes."""
        kind = registered_classes(MODELS).get(str(model.get("type")).rpartition(".")[2])
        if keys := [key for key in getattr(kind, "sized_by_data", ()) if model.get(key) is None]:
            with blamed_on(self.cfg, "train_dataloader"):
                self._training_set = loaders.build_dataset(self.cfg.train_dataloader.dataset)
        # They stay out of the saved config, which may serve other data.
        return dict(model, **{key: self._training_set.metainfo.get(key) for key in keys})

    def wrap_model(self, model_wrapper_cfg: dict | None, model: nn.Module) -> nn.Module:
        if isinstance(model, Exported):  # it has no gradients to share
            return model.to(get_device())
        if not (self.distributed and get_device() == "cpu"):
            return super().wrap_model(model_wrapper_cfg, model)
        find_unused = self.cfg.get("find_unused_parameters", False)
        return MMDistributedDataParallel(
            model, broadcast_buffers=False, find_unused_parameters=find_unused
        )

    def register_default_hooks(self, hooks: dict[str, Any] | None = None) -> None:
        hooks = {name: {} for name in DEFAULT_HOOKS} | dict(hooks or {})
        with blamed_on(self.cfg, "default_hooks"):
            for name, hook in hooks.items():
                if hook is None:
                    continue
                if "type" not in hook and name not in DEFAULT_HOOKS:
                    raise InputError(f"Unknown config key `default_hooks.{name}`.")
                self.register_hook({"type": DEFAULT_HOOKS.get(name), **hook})

    def dump_config(self) -> None:
        """Wait for `train`. mmengine writes at once, over an earlier run's config or the user's."""

    # Building

    def build_evaluator(self, evaluator: Any) -> Any:
        if isinstance(evaluator, Evaluator) or (
            isinstance(evaluator, dict) and "metrics" in evaluator
        ):
            return super().build_evaluator(evaluator)
        return OrderedEvaluator(evaluator)

    def build_train_loop(self, loop: Any) -> Any:
        if not isinstance(loop, dict):
            return loop
        with blamed_on(self.cfg, "train_dataloader"):
            options = dict(self.cfg.train_dataloader)
            if self._training_set is not None:
                options["dataset"] = self._training_set
            self._train_dataloader = loaders.training_loader(self.seed, **options)
        dataset: Any = self._train_dataloader.dataset
        self._check_dataset(dataset)
        if hasattr(self.bare_model, "check_training_data"):
            self.bare_model.check_training_data(dataset.metainfo)
        loop = {"type": "EpochBasedTrainLoop", **loop}
        if not loop.pop("by_epoch", True):
            raise InputError("Training is counted in epochs. Set `train_cfg.max_epochs`.")
        with blamed_on(self.cfg, "train_cfg"):
            return super().build_train_loop(loop)

    def build_val_loop(self, loop: Any) -> Any:
        return self._build_evaluation("val", "ValLoop", loop) if isinstance(loop, dict) else loop

    def build_test_loop(self, loop: Any) -> Any:
        return self._build_evaluation("test", "TestLoop", loop) if isinstance(loop, dict) else loop

    def _build_evaluation(self, stage: str, loop_type: str, loop: dict[str, Any]) -> Any:
        if loop.get("fp16"):
            raise InputError(f"`{stage}_cfg.fp16` is not used. Set `precision` instead.")
        with blamed_on(self.cfg, f"{stage}_dataloader"):
            loader = loaders.evaluation_loader(**self.cfg[f"{stage}_dataloader"])
        self._check_dataset(loader.dataset)
        if hasattr(self.bare_model, "check_test_images"):
            self.bare_model.check_test_images(loader.dataset)
        setattr(self, f"_{stage}_dataloader", loader)
        with blamed_on(self.cfg, f"{stage}_cfg", f"{stage}_evaluator"), prints_to_log():
            if isinstance(loader.dataset, MultiDataset):
                configs = self.cfg[f"{stage}_evaluator"], self.cfg[f"{stage}_dataloader"].dataset
                metrics = {name: metrics_for(*configs, name) for name in loader.dataset.names}
                setattr(self, f"_{stage}_evaluator", MultiDatasetEvaluator(loader.dataset, metrics))
            built = getattr(super(), f"build_{stage}_loop")({"type": loop_type, **loop})
        show_dataset(built.evaluator, loader.dataset)
        return built

    def _check_dataset(self, dataset: Any) -> None:
        if hasattr(self.bare_model, "check_dataset"):
            self.bare_model.check_dataset(dataset.metainfo)

    def build_optim_wrapper(self, optim_wrapper: Any) -> OptimWrapper:
        if not isinstance(optim_wrapper, dict):
            return optim_wrapper
        config = {**optim_wrapper, "precision": self.precision.name, "device_type": get_device()}
        if config.get("type", "OptimWrapper") in ("OptimWrapper", "AmpOptimWrapper"):
            config["type"] = "PrecisionOptimWrapper"
        if config["optimizer"]["type"] in ("Adam", "AdamW", "SGD"):
            config["optimizer"] = {"fused": True, **config["optimizer"]}
        return super().build_optim_wrapper(config)

    def _build_optimisation(self) -> None:
        with blamed_on(self.cfg, "optim_wrapper", "auto_scale_lr"):
            self.optim_wrapper = self.build_optim_wrapper(self.optim_wrapper)
            scaling = self.auto_scale_lr or {"base_batch_size": self.total_batch}
            schedule.scale_learning_rate(self.optim_wrapper, self.total_batch, **scaling)
        with blamed_on(self.cfg, "param_scheduler"):
            schedulers = [
                schedule.in_whole_steps(scheduler, len(self.train_dataloader), self.accumulation)
                for scheduler in as_list(self.param_schedulers)
            ]
            self.param_schedulers = self.build_param_scheduler(schedulers)

    # Running

    @explain_out_of_memory(LESS_MEMORY_IN_TRAINING)
    @explain_lost_process()
    def train(self) -> nn.Module:
        if self._train_loop is None:
            raise InputError(f"The config {self.cfg.filename} has no training data, only a test.")
        folder = Path(self.work_dir)
        with work_dir.claimed(folder):
            # As in mmengine, `resume=True` in a config continues from `load_from` if that is set.
            resume = (self._load_from or "auto") if self._resume is True else self._resume
            source = work_dir.checkpoint_to_resume(folder, resume)
            resumed = self._read_resumable(source) if source else None

            loop, val_loop = self.train_loop, self.val_loop
            describe_model(self)
            describe_data("Training", loop.dataloader.dataset)
            if val_loop:
                describe_data("Validation", val_loop.dataloader.dataset)
                if hasattr(loop.dataloader.dataset, "check_apart"):
                    loop.dataloader.dataset.check_apart(val_loop.dataloader.dataset)
            self._build_optimisation()
            self.call_hook("before_run")
            self._start_weights(resumed)
            if hasattr(self.bare_model, "learn_prior"):
                self.bare_model.learn_prior(loop.dataloader.dataset)
            start_distiller(self, is_resumed=bool(resumed))
            start_pose_guide(self)
            if resumed:
                self._continue_from(resumed)
                del resumed  # as large as the model and its optimiser together
            with blamed_on(self.cfg, "activation_checkpointing"):
                checkpoint_activations(
                    self.bare_model, self.cfg.get("activation_checkpointing") or False
                )
            self._save_config(folder)
            loop.run()
            self.call_hook("after_run")
        return self.model

    @explain_out_of_memory("Lower `--batch-size`.")
    @explain_lost_process()
    def test(self) -> dict[str, Any]:
        if self._test_loop is None:
            raise InputError(f"The config {self.cfg.filename} has no test data.")
        if self._load_from and not self._has_loaded:  # its weights are the averaged ones already
            self._hooks = [hook for hook in self.hooks if not isinstance(hook, EMAHook)]
        loop = self.test_loop
        describe_model(self)
        describe_data("Test", loop.dataloader.dataset)
        return super().test()

    def _save_config(self, folder: Path) -> None:
        source = Path(self.cfg.filename or "config.py")
        if is_main_process() and source.resolve() != (folder / source.name).resolve():
            # A run from this copy is a new run, and must not continue this one unasked.
            own = {"resume", "work_dir", "launcher", "load_from" if self._resume is True else ""}
            settings = {key: value for key, value in self.cfg.items() if key not in own}
            text = Config(settings, format_python_code=False).pretty_text
            write_text(folder / source.name, inert(text))

    # Checkpoints

    def load_checkpoint(self, filename: str, *_: Any, **__: Any) -> dict[str, Any]:
        """Load weights to evaluate: all of them, and for this config's keypoints."""
        content = self._load(read_checkpoint(filename), fine_tune=False)
        if getattr(self.bare_model, "lacks_prior", False) and self.prior_source:
            say("The checkpoint has no prior for the static mask, so the training boxes make one.")
            with blamed_on(self.cfg, "train_dataloader"):
                self.bare_model.learn_prior(loaders.build_dataset(self.prior_source))
        return content

    def _load(self, checkpoint: Checkpoint, fine_tune: bool) -> dict[str, Any]:
        content = checkpoint.content or {"state_dict": checkpoint.weights, "meta": {}}
        self.call_hook("after_load_checkpoint", checkpoint=content)
        load_weights(self.bare_model, checkpoint, self.visualizer.dataset_meta, fine_tune)
        say(f"Weights: from {checkpoint.source}.")
        self._has_loaded = True
        return content

    def load_or_resume(self) -> None:
        if self._load_from and not self._has_loaded and not isinstance(self.model, Exported):
            self.load_checkpoint(self._load_from)

    def _start_weights(self, resumed: Checkpoint | None) -> None:
        start = resumed or (self._load_from and read_checkpoint(self._load_from))
        if start:  # so the backbone's own starting weights are not fetched
            self.bare_model.backbone.is_init = True
        with blamed_on(self.cfg, "model"):
            self._init_model_weights()
        if start:
            self._load(start, fine_tune=not resumed)

    def _read_resumable(self, source: Path | str) -> Checkpoint:
        checkpoint = read_checkpoint(source)
        if "optimizer" not in checkpoint.content:
            raise InputError(
                f"{source} has no training state to resume. Use an `epoch_N.pth`, or start a "
                "new run from it with `--cfg-options load_from=FILE`."
            )
        self._seed = checkpoint.content["meta"]["seed"]
        return checkpoint

    def _continue_from(self, checkpoint: Checkpoint) -> None:
        content, loop = checkpoint.content, self.train_loop
        meta, length = content["meta"], len(loop.dataloader)
        epoch, position = divmod(meta["iter"], meta["epoch_length"])
        # At another batch size, go on from the same share of the epoch.
        position = position * length // meta["epoch_length"]
        step = epoch * length + position - position % self.accumulation

        self.optim_wrapper.load_state_dict(content["optimizer"])
        loop.history = content["history"]
        loop.seek(step)
        schedule.replay(self.param_schedulers, step, length, loop.history["val"])
        say(f"Resumed at step {step:,} of {loop.max_iters:,}, with the run's seed {self.seed}.")
        describe_changes(content["config"], self.cfg.to_dict())

    def save_checkpoint(
        self, out_dir: str, filename: str, *_: Any, save_optimizer: bool = True, **__: Any
    ) -> None:
        if not is_main_process():
            return
        loop, model = self.train_loop, self.bare_model
        # With fp16, a step that overflows is skipped, and still reaches BatchNorm's statistics.
        values = [own for own in model.state_dict().values() if own.is_floating_point()]
        if not torch.nn.utils.get_total_norm(values).isfinite():
            raise InputError("Training diverged, so nothing was saved. Lower the learning rate.")
        content = new_checkpoint(model, self.cfg.to_dict(), loop.dataloader.dataset.metainfo)
        length = len(loop.dataloader)
        content["meta"].update(
            seed=self.seed,
            iter=loop.steps_done,
            epoch=loop.steps_done // length,
            epoch_length=length,
        )
        content["history"] = loop.history
        if save_optimizer:
            content["optimizer"] = self.optim_wrapper.state_dict()
        self.call_hook("before_save_checkpoint", checkpoint=content)
        write_checkpoint(content, Path(out_dir, filename))
