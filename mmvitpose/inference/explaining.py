from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike

from mmvitpose.config.tree import nested_dicts
from mmvitpose.errors import InputError
from mmvitpose.explanation import Explanation
from mmvitpose.inference.crops import (
    Photo,
    as_pixels,
    build_pipeline,
    check_ready,
    checked_boxes,
    cut_crops,
    whole_image,
)
from mmvitpose.layers import record_attention
from mmvitpose.models import ReID
from mmvitpose.models.pose_estimator import check_keypoint_count
from mmvitpose.structures import collate


def explain(model: Any, image: Photo, boxes: ArrayLike | None = None) -> list[Explanation]:
    """Run a pose or re-identification model on each box, and keep its attention.

    `model` comes from `init_model`, and `image` is a file or 8-bit BGR pixels. `boxes` (N, 4) are
    left, top, right and bottom in its pixels; without them the whole image is one crop.
    """
    check_ready(model)
    pixels = as_pixels(image)
    corners = None if boxes is None else checked_boxes(boxes, pixels)
    if isinstance(model, ReID):
        corners = whole_image(pixels) if corners is None else corners
        return [_explain_embedding(model, pixels, box) for box in corners]
    if not hasattr(model, "head") or "keypoint_id2name" not in model.dataset_meta:
        raise InputError(f"{type(model).__name__} predicts no keypoints, so has none to explain.")
    if not hasattr(model.backbone, "cells"):
        raise InputError(
            f"{type(model.backbone).__name__} has no attention to show. That takes a ViT or a "
            "TransPose of ours."
        )
    check_keypoint_count(model.head, model.dataset_meta, "model.head")
    return [_explain_pose(model, batch) for batch in cut_crops(model, pixels, corners)]


@torch.no_grad()
def _explain_embedding(model: ReID, pixels: np.ndarray, box: np.ndarray) -> Explanation:
    """The global branch, whose class token becomes the embedding's first feature."""
    last = np.subtract(pixels.shape[1::-1], 1)
    (left, top), (right, bottom) = limits = box.reshape(2, 2).round().clip(0, last).astype(int)
    batch = collate([build_pipeline(model)(dict(img=pixels[top : bottom + 1, left : right + 1]))])
    crop, backbone = batch["inputs"][0].permute(1, 2, 0).contiguous().numpy(), model.backbone
    with record_attention(backbone) as matrices:
        backbone.encode(model.embed(model.data_preprocessor(batch)["inputs"]))
    _check_recorded(matrices, backbone)
    inset = ((limits[1] - limits[0] + 1) / crop.shape[1::-1] - 1) / 2  # resizing aligns the edges
    return Explanation(
        crop=crop,
        corners=limits + np.stack([inset, -inset]),
        grid=backbone.patch_embed.grid(crop.shape[:2]),
        cells=backbone.cells(),
        matrices=matrices,
        names=[],
        keypoints=np.zeros((0, 2)),
        scores=np.zeros(0),
        off_grid={"class_token": matrices[0].size - 1},
    )


def _check_recorded(matrices: list, backbone: Any) -> None:
    if len(matrices) < len(backbone.layers):
        raise InputError(f"Not every block of {type(backbone).__name__} uses our Attention.")


@torch.no_grad()
def _explain_pose(model: Any, batch: dict[str, Any]) -> Explanation:
    crop, features = batch["inputs"][0].permute(1, 2, 0).contiguous().numpy(), []
    # The flip test runs the crop first, so its mirror image is not recorded.
    with (
        record_attention(model.backbone) as matrices,
        model.backbone.register_forward_hook(lambda _, __, maps: features.append(maps[-1])),
    ):
        (sample,) = model.test_step(batch)
    _check_recorded(matrices, model.backbone)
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
