"""Load the pose models that only training needs: a distiller's teachers, or a guide."""

import os
import subprocess
import sys
from pathlib import Path
from typing import Any

from mmengine.device import get_device
from mmengine.dist import broadcast_object_list, is_main_process

from mmvitpose.config import blamed_on
from mmvitpose.config.tree import crop_size
from mmvitpose.console import say
from mmvitpose.engine.compilation import compile_blocks
from mmvitpose.engine.inference import inference_copy
from mmvitpose.engine.trained_models import init_model
from mmvitpose.errors import InputError
from mmvitpose.models.distillers import Teacher
from mmvitpose.models.frozen_pose import FrozenPose

_LAUNCHER_VARIABLES = ("RANK", "LOCAL_RANK", "LOCAL_WORLD_SIZE", "TORCHELASTIC_RUN_ID")


def start_distiller(runner: Any, is_resumed: bool) -> None:
    student = runner.bare_model
    if (distiller := getattr(student, "distiller", None)) is None:
        return
    meta = runner.train_dataloader.dataset.metainfo
    crop = crop_size(runner.cfg.train_dataloader)
    if crop is None:
        raise InputError("With a distiller, the training pipeline must cut its crops with UDPCrop.")
    for teacher in vars(distiller).values():
        if isinstance(teacher, Teacher):
            teacher.take(_load(teacher, runner, "model.distiller.teacher"), student, meta, crop)
            say(f"Teacher: {teacher.checkpoint}, frozen.")
    if not is_resumed:
        with runner.precision.autocast():  # which the teacher's weights were cast for
            distiller.prepare(student, meta)


def start_pose_guide(runner: Any) -> None:
    if (guide := getattr(runner.bare_model, "pose", None)) is None:
        return
    if not guide.checkpoint:
        with blamed_on(runner.cfg, "model"):
            guide.checkpoint = _train_first(Path(runner.work_dir, "pose"), **guide.train_first)
    guide.use(_load(guide, runner, "model.pose"), runner.bare_model)
    say(f"Pose model: {guide.checkpoint}, frozen.")


def _train_first(work_dir: Path, config: str, epochs: int) -> str:
    """In a process of its own, because mmengine keeps one run's state in globals."""
    say(f"Pose model: training {config} for {epochs} epochs.")
    command = [sys.executable, "-m", "mmvitpose", "train", config, "--epochs", str(epochs)]
    command += ["--work-dir", str(work_dir), "--resume", "--no-validate"]
    alone = {name: value for name, value in os.environ.items() if name not in _LAUNCHER_VARIABLES}
    failed = [is_main_process() and subprocess.run(command, env=alone).returncode]
    broadcast_object_list(failed)
    if failed[0]:
        raise InputError(f"Training {config}, from `model.pose.train_first`, failed.")
    return str(work_dir)


def _load(frozen: FrozenPose, runner: Any, key: str) -> Any:
    try:
        model = init_model(frozen.config, frozen.checkpoint, get_device(), frozen.cfg_options)
    except InputError as error:
        raise InputError(f"Cannot load `{key}`. {error}") from error
    model = inference_copy(model, runner.precision)
    compile_blocks(model, runner.cfg.get("compile", False))
    return model
