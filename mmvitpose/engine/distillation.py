"""Load what a distiller needs, which only training does."""

from typing import Any

from mmengine.device import get_device

from mmvitpose.config.tree import crop_size
from mmvitpose.console import say
from mmvitpose.engine.compilation import compile_blocks
from mmvitpose.engine.inference import inference_copy
from mmvitpose.errors import InputError
from mmvitpose.inference import init_model
from mmvitpose.models.distillers import Teacher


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
            teacher.take(_load(teacher, runner), student, meta, crop)
            say(f"Teacher: {teacher.checkpoint}, frozen.")
    if not is_resumed:
        with runner.precision.autocast():  # which the teacher's weights were cast for
            distiller.prepare(student, meta)


def _load(teacher: Teacher, runner: Any) -> Any:
    try:
        model = init_model(teacher.config, teacher.checkpoint, get_device(), teacher.cfg_options)
    except InputError as error:
        raise InputError(f"Cannot load `model.distiller.teacher`. {error}") from error
    model = inference_copy(model, runner.precision)
    compile_blocks(model, runner.cfg.get("compile", False))
    return model
