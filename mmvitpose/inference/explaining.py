from typing import Any

import cv2
import numpy as np
import torch
from mmcv.image import rescale_size
from numpy.typing import ArrayLike

from mmvitpose.config.tree import nested_dicts
from mmvitpose.datasets.transforms import from_planes, to_planes
from mmvitpose.errors import InputError, check_choice
from mmvitpose.explanation import Explanation
from mmvitpose.inference.crops import (
    Photo,
    as_pixels,
    build_pipeline,
    check_ready,
    checked_boxes,
    cut_crops,
    cut_out,
    whole_image,
)
from mmvitpose.layers import Attention, record_attention
from mmvitpose.models import ReID, Segmenter
from mmvitpose.models.exported import Exported
from mmvitpose.models.pose_estimator import check_keypoint_count
from mmvitpose.models.segmenter.upsampling import ScoreMap, best_classes, cell_weights
from mmvitpose.structures import collate
from mmvitpose.visualization.segments import by_area, class_colours, paint

_FEATURED_CLASSES = 9


def explain(
    model: Any, image: Photo, boxes: ArrayLike | None = None, part: str | None = None
) -> list[Explanation]:
    """Run a model on each box, and keep its attention.

    `model` comes from `init_model`, and `image` is a file or 8-bit BGR pixels. `boxes` (N, 4) are
    left, top, right and bottom in its pixels; without them the whole image is one crop.
    `part` chooses a Segmenter's "encoder" or "decoder"; by default the last one that attends.
    """
    check_ready(model)
    if isinstance(model, Exported):
        raise InputError("An exported model keeps no attention. Explain its checkpoint.")
    pixels = as_pixels(image)
    corners = None if boxes is None else checked_boxes(boxes, pixels)
    check_choice("The part", part, (None, "encoder", "decoder"))
    if part == "decoder" and not decoder_attends(model):
        raise InputError("Only a Segmenter with the mask decoder has attention in its decoder.")
    if isinstance(model, ReID | Segmenter):
        cuts = [
            cut_out(pixels, box) for box in (whole_image(pixels) if corners is None else corners)
        ]
        if isinstance(model, Segmenter):
            return [_explain_segments(model, cut, limits, part) for cut, limits in cuts]
        pipeline = build_pipeline(model)
        return [
            _explain_embedding(model, collate([pipeline(dict(img=cut))]), own) for cut, own in cuts
        ]
    if not hasattr(model, "head") or "keypoint_id2name" not in model.dataset_meta:
        raise InputError(f"{type(model).__name__} predicts no keypoints, so has none to explain.")
    if not hasattr(model.backbone, "cells"):
        raise InputError(
            f"{type(model.backbone).__name__} has no attention to show. That takes a ViT or a "
            "TransPose of ours."
        )
    check_keypoint_count(model.head, model.dataset_meta, "model.head")
    return [_explain_pose(model, batch) for batch in cut_crops(model, pixels, corners)]


def decoder_attends(model: Any) -> bool:
    return isinstance(model, Segmenter) and any(
        isinstance(own, Attention) for own in model.decoder.modules()
    )


@torch.no_grad()
def _explain_embedding(model: ReID, batch: dict[str, Any], limits: np.ndarray) -> Explanation:
    """The global branch, whose class token becomes the embedding's first feature."""
    crop, backbone = from_planes(batch["inputs"][0]), model.backbone
    with record_attention(backbone) as matrices:
        backbone.encode(model.embed(model.data_preprocessor(batch)["inputs"]))
    _check_recorded(matrices, backbone)
    grid, tokens = backbone.patch_embed.grid(crop.shape[:2]), {"class_token": matrices[0].size - 1}
    return Explanation(
        crop, _corners(crop, limits), grid, backbone.cells(), matrices, off_grid=tokens
    )


@torch.no_grad()
def _explain_segments(
    model: Segmenter, cut: np.ndarray, limits: np.ndarray, part: str | None
) -> Explanation:
    """In one pass, with the short side as long as a training crop's, and the other up to twice."""
    sides = model.backbone.img_size
    size = np.maximum(1, rescale_size(cut.shape[1::-1], (2 * max(sides), min(sides)))).tolist()
    crop = cv2.resize(cut, size)
    in_decoder = part != "encoder" and decoder_attends(model)
    with record_attention(model.decoder if in_decoder else model.backbone) as matrices:
        scores = model.scores(model.data_preprocessor.normalise(to_planes(crop))[None])[0]
    rows, columns = scores.shape[:2]
    axes = (
        cell_weights(cells, model.stride, side)
        for cells, side in zip((rows, columns), size[::-1], strict=True)
    )
    found = best_classes([ScoreMap(scores, *axes)]).cpu().numpy()
    colours = class_colours(len(model.classes), model.dataset_meta.get("palette"))
    explanation = Explanation(
        crop,
        _corners(crop, limits),
        (rows, columns),
        model.backbone.cells(),
        matrices,
        painted=paint(crop, found, colours),
    )
    if in_decoder:
        explanation.off_grid = {name: rows * columns + k for k, name in enumerate(model.classes)}
        explanation.featured = [model.classes[k] for k in by_area(found)[:_FEATURED_CLASSES]]
    else:
        _check_recorded(matrices, model.backbone)
        explanation.off_grid = {"class_token": matrices[0].size - model.class_token.shape[1]}
        explanation.featured = ["class_token"]
    return explanation


def _corners(crop: np.ndarray, limits: np.ndarray) -> np.ndarray:
    """Where the first and last pixel of a resized cut lie. Resizing aligns the edges."""
    inset = ((limits[1] - limits[0] + 1) / crop.shape[1::-1] - 1) / 2
    return limits + np.stack([inset, -inset])


def _check_recorded(matrices: list, backbone: Any) -> None:
    if len(matrices) < len(backbone.layers):
        raise InputError(f"Not every block of {type(backbone).__name__} uses our Attention.")


@torch.no_grad()
def _explain_pose(model: Any, batch: dict[str, Any]) -> Explanation:
    crop, features = from_planes(batch["inputs"][0]), []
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
