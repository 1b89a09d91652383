"""Any detector of mmdet's."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import mmdet
import numpy as np
import torch
from mmdet.registry import DATASETS
from mmengine.config import Config
from mmengine.registry import DefaultScope
from torch import Tensor

from mmvitpose.checkpoints.reading import read_content
from mmvitpose.config import blamed_on
from mmvitpose.config.loading import read_file
from mmvitpose.config.tree import as_list
from mmvitpose.errors import InputError, first_few
from mmvitpose.inference.finders.base import set_boxes
from mmvitpose.inference.prediction import Prediction


def mmdet_config(name: str | Path) -> Config | None:
    """A file, or one of mmdet's own configs by its name. None if it is for one of our models."""
    installed = Path(mmdet.__file__).with_name(".mim").glob("configs/*/*.py")
    path = Path(name).expanduser()
    path = (
        path if path.is_file() else next((own for own in installed if own.name == str(name)), path)
    )
    config = read_file(path) if path.is_file() else None
    return config if config and config.get("default_scope") in ("mmdet", None) else None


class MMDetDetector:
    """In float32: its heads do their own box arithmetic."""

    def __init__(
        self, source: str, config: Config, options: Mapping[str, Any] | None, device: torch.device
    ) -> None:
        from mmdet.apis import init_detector
        from mmdet.utils import get_test_pipeline_cfg
        from mmengine.dataset import Compose

        content = read_content(source)
        config.merge_from_dict(dict(options or {}))
        with DefaultScope.overwrite_default_scope("mmdet"), blamed_on(config, "model"):
            self.model = init_detector(config, device=str(device))
            steps = [dict(type="LoadImageFromNDArray"), *get_test_pipeline_cfg(config)[1:]]
            self._pipeline = Compose([own for own in steps if own["type"] != "LoadAnnotations"])
        self._load(source, content.get("state_dict", content))
        meta = content.get("meta", {})
        named = {key.lower(): own for key, own in (meta.get("dataset_meta") or meta).items()}
        # Without a checkpoint, `init_detector` assumes COCO's.
        with DefaultScope.overwrite_default_scope("mmdet"), blamed_on(config, "test_dataloader"):
            dataset: Any = dict(config.test_dataloader.dataset, lazy_init=True, pipeline=[])
            classes = named.get("classes") or DATASETS.build(dataset).metainfo["classes"]
        self.classes = list(map(str, as_list(classes)))

    def _load(self, source: str, weights: Mapping[str, Tensor]) -> None:
        """mmdet's own loader would only warn of weights that do not fit."""
        try:
            missing, _ = self.model.load_state_dict(weights, strict=False)
        except RuntimeError as error:
            raise InputError(f"{source} does not fit `--detector-config`: {error}") from error
        if missing:
            raise InputError(
                f"{source} lacks weights of `--detector-config`: {first_few(missing)}."
            )

    def __call__(self, frames: Sequence[Prediction]) -> None:
        from mmdet.apis import inference_detector

        for frame in frames:
            try:
                with DefaultScope.overwrite_default_scope("mmdet"):
                    found = inference_detector(self.model, frame.image, self._pipeline)
            except NotImplementedError as error:  # an operator of the compiled mmcv
                raise InputError(str(error)) from error
            own = found.pred_instances.cpu().numpy()
            set_boxes(frame, own.bboxes, own.scores, np.array(self.classes)[own.labels])
