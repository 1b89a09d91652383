"""`mmcv._ext` for mmcv-lite: NMS and RoIAlign run on torchvision, and other operators say no."""

from collections.abc import Callable
from typing import Any, NoReturn

import torch
from torch import Tensor
from torchvision import ops


def nms(boxes: Tensor, scores: Tensor, iou_threshold: float, offset: int) -> Tensor:
    boxes = torch.cat([boxes[:, :2], boxes[:, 2:] + offset], dim=1)
    return ops.nms(boxes, scores, iou_threshold)


def _roi_align(
    features: Tensor,
    rois: Tensor,
    aligned_height: int,
    aligned_width: int,
    spatial_scale: float,
    sampling_ratio: int,
    pool_mode: int,
    aligned: bool,
) -> Tensor:
    if pool_mode == 0:
        _refuse("RoIAlign(pool_mode='max')")
    size = (aligned_height, aligned_width)
    return ops.roi_align(features, rois, size, spatial_scale, sampling_ratio, aligned)


def roi_align_forward(
    features: Tensor, rois: Tensor, output: Tensor, *_argmax: Tensor, **options: Any
) -> None:
    output.copy_(_roi_align(features, rois, **options))


def roi_align_backward(
    grad_output: Tensor, rois: Tensor, _y: Tensor, _x: Tensor, grad_input: Tensor, **options: Any
) -> None:
    # The operator is linear, so its gradient at zero is its gradient anywhere.
    with torch.enable_grad():
        features = torch.zeros_like(grad_input, requires_grad=True)
        pooled = _roi_align(features, rois, **options)
    grad_input.copy_(torch.autograd.grad(pooled, features, grad_output)[0])


def _refuse(operator: str) -> NoReturn:
    raise NotImplementedError(
        f"The operator {operator} needs mmcv's compiled extension, which mmcv-lite lacks. "
        "Replace mmcv-lite with a full build of mmcv 2.1.0."
    )


def __getattr__(name: str) -> Callable[..., NoReturn]:
    # mmcv checks on import that every operator exists, so the refusal waits for a call.
    if name.startswith("__"):
        raise AttributeError(name)
    return lambda *args, **kwargs: _refuse(name)
