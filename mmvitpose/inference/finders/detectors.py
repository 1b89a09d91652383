"""Tell our detectors from mmdet's and those of transformers."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from torch import nn

from mmvitpose.engine.precision import Precision
from mmvitpose.engine.trained_models import init_model
from mmvitpose.errors import InputError
from mmvitpose.inference.finders.base import Finder
from mmvitpose.inference.finders.hub_detector import HubDetector, hub_detector_folder
from mmvitpose.inference.finders.mmdet_detector import MMDetDetector, mmdet_config
from mmvitpose.inference.tasks import DetectionTask


def open_detector(
    source: Any,
    config: str | Path | None,
    options: Mapping[str, Any] | None,
    device: torch.device,
    precision: Precision,
) -> Finder:
    if not isinstance(source, nn.Module):
        if config and (stock := mmdet_config(config)):
            return MMDetDetector(source, stock, options, device)
        if not config and (folder := hub_detector_folder(source)):
            if options:
                raise InputError(f"{source} has no config of ours, so takes no options.")
            return HubDetector(folder, device, precision)
        source = init_model(config, source, device, options, config_option="--detector-config")
    if getattr(source, "task", None) != "detection":
        raise InputError(f"`--detector` needs a detector, and this is a {type(source).__name__}.")
    return DetectionTask(source, precision, 1)
