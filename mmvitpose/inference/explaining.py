from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike

from mmvitpose.config.tree import nested_dicts
from mmvitpose.errors import InputError
from mmvitpose.explanation import Explanation
from mmvitpose.inference.crops import Photo, as_pixels, checked_boxes, cut_crops
from mmvitpose.layers import record_attention
from mmvitpose.models.pose_estimator import check_keypoint_count


def explain(model: Any, image: Photo, boxes: ArrayLike | None = None) -> list[Explanation]:
    """Predict a pose in each box, and keep the attention behind it.

    `model` comes from `init_model`, and `image` is a file or 8-bit BGR pixels. `boxes` (N, 4) are
    left, top, right and bottom in its pixels; without them the whole image is one crop.
    """
    if not hasattr(model, "head") or "keypoint_id2name" not in model.dataset_meta:
        raise InputError(f"{type(model).__name__} predicts no keypoints, so has none to explain.")
    if not hasattr(model.backbone, "cells"):
        raise InputError(
            f"{type(model.backbone).__name__} has no attention to show. That takes a ViT or a "
            "TransPose of ours."
        )
    check_keypoint_count(model.head, model.dataset_meta, "model.head")
    if model.training:
        raise InputError("The model is in training mode. Call `model.eval()` first.")
    pixels = as_pixels(image)
    batches = cut_crops(model, pixels, None if boxes is None else checked_boxes(boxes, pixels))
    return [_explain_crop(model, batch) for batch in batches]


@torch.no_grad()
def _explain_crop(model: Any, batch: dict[str, Any]) -> Explanation:
    crop, features = batch["inputs"][0].permute(1, 2, 0).contiguous().numpy(), []
    # The flip test runs the crop first, so its mirror image is not recorded.
    with (
        record_attention(model.backbone) as matrices,
        model.backbone.register_forward_hook(lambda _, __, maps: features.append(maps[-1])),
    ):
        (sample,) = model.test_step(batch)
    if len(matrices) < len(model.backbone.layers):
        raise InputError(f"Not every block of {type(model.backbone).__name__} uses our Attention.")
    if not np.isfinite(sample.pred_instances.keypoint_scores).all():
        raise InputError("The model's heatmaps are not finite. Its weights may have diverged.")

    size = np.array(crop.shape[1::-1])
    first = sample.input_center - sample.input_scale / 2
    span = sample.input_scale * (1 if _crops_with_udp(model) else (size - 1) / size)
    return Explanation(
        crop=crop,
        corners=np.stack([first, first + span]).astype(np.float64),
        grid=tuple(features[0].shape[2:]),
        cells=model.backbone.cells(),
        matrices=matrices,
        names=list(map(str, model.dataset_meta["keypoint_id2name"].values())),
        keypoints=sample.pred_instances.keypoints[0],
        scores=sample.pred_instances.keypoint_scores[0],
        skeleton=model.dataset_meta,
    )


def _crops_with_udp(model: Any) -> bool:
    return all(
        step.get("use_udp")
        for _, step in nested_dicts(model.cfg.test_dataloader)
        if str(step.get("type")).endswith("TopdownAffine")
    )
