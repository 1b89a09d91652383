"""The data that a model was trained on: images to calibrate with, and a split to score."""

import copy
import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import torch.nn.functional as F
from mmengine.config import Config
from mmengine.registry import DefaultScope
from torch import Tensor

from mmvitpose.config import blamed_on, resolve_config
from mmvitpose.config.multi_dataset import is_multi, members, metrics_for
from mmvitpose.config.tree import nested_dicts
from mmvitpose.console import prints_to_log
from mmvitpose.engine.inference import predict
from mmvitpose.engine.loaders import build_dataset, evaluation_loader
from mmvitpose.engine.precision import Precision
from mmvitpose.errors import InputError
from mmvitpose.evaluation.evaluator import OrderedEvaluator, show_dataset
from mmvitpose.progress import Bar

CALIBRATION_PIXELS = 128 * 256 * 192


class LabelledData:
    """`sections` are a config's loaders and `val_evaluator`."""

    _loader: Any

    def __init__(self, model: Any, sections: Mapping[str, Any], data_root: str | None) -> None:
        names = ("train_dataloader", "val_dataloader", "val_evaluator")
        if not all(sections.get(name) for name in names) or not all(
            sections[name].get("dataset") for name in names[:2]
        ):
            raise InputError(
                "`--int8` calibrates on training data and scores on validation data. Name a "
                "`--config` that has both."
            )
        config = Config({name: copy.deepcopy(sections[name]) for name in names})
        config.model = model.cfg.model
        config = resolve_config(config, dict(data_root=data_root) if data_root else None)
        training, validation = (config[name].dataset for name in names[:2])
        metrics = config.val_evaluator
        if is_multi(validation):
            chosen = getattr(model, "dataset", None) or next(iter(members(validation)))
            metrics = metrics_for(metrics, validation, chosen)
            validation = members(validation)[chosen]
            training = members(training)[chosen] if is_multi(training) else training
        validation.pipeline = model.cfg.test_dataloader.dataset.pipeline
        for _, entry in nested_dicts(training):
            entry.pop("pipeline", None)
        with DefaultScope.overwrite_default_scope("mmvitpose"), blamed_on(config, *names):
            self._training = build_dataset(dict(training, pipeline=validation.pipeline))
            self._loader = evaluation_loader(validation, batch_size=16)
            with prints_to_log():
                self._evaluator = OrderedEvaluator(metrics)
                self._evaluator.dataset_meta = self._loader.dataset.metainfo
                show_dataset(self._evaluator, self._loader.dataset)
        model.check_dataset(self._loader.dataset.metainfo)

    def calibration_images(self, size: tuple[int, int]) -> Iterator[Tensor]:
        """From all over the training split, as a graph takes them: (1, H, W, 3) in RGB."""
        count = min(len(self._training), max(16, min(256, CALIBRATION_PIXELS // math.prod(size))))
        bar = Bar(count, unit="images")
        for done, index in enumerate(np.linspace(0, len(self._training) - 1, count, dtype=int), 1):
            planes = self._training[int(index)]["inputs"][None]
            yield F.interpolate(planes, size, mode="bilinear").flip(1).permute(0, 2, 3, 1)
            bar.advance("Calibrating", done, 1)
        bar.close()

    def score(self, exported: Any, title: str) -> dict[str, float]:
        precision, bar = Precision("fp32", "cpu"), Bar(len(self._loader))
        for done, batch in enumerate(self._loader, 1):
            self._evaluator.process(predict(exported, batch, precision), batch)
            bar.advance(title, done, len(batch["inputs"]))
        bar.close()
        return self._evaluator.evaluate(len(self._loader.dataset))
