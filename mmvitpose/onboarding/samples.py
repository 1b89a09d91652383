"""A sheet of training samples as the model gets them, with their targets."""

from typing import Any

import cv2
import numpy as np
import torch
from mmengine.config import Config

from mmvitpose.datasets.seeding import SeededDataset
from mmvitpose.datasets.transforms import from_planes
from mmvitpose.engine.hooks.pictures import spread_samples
from mmvitpose.models import UDPCodec
from mmvitpose.models.maskvd.canvas import Canvas
from mmvitpose.models.maskvd.training_frames import Augment
from mmvitpose.models.reid.augment import move
from mmvitpose.structures import FrameBatch, PersonBatch, PoseBatch, SegmentBatch
from mmvitpose.visualization import draw_crop, tile
from mmvitpose.visualization.images import captioned
from mmvitpose.visualization.segments import by_area, class_colours, paint, with_legend


def draw_samples(config: Config, dataset: Any) -> np.ndarray:
    samples, meta = spread_samples(SeededDataset(dataset), 24), dataset.metainfo
    pairs: list[tuple[Any, Any]] = [(own["inputs"], own.get("data_samples")) for own in samples]
    match pairs[0][1]:
        case PoseBatch():
            codec = UDPCodec(config.model.get("head", {}).get("sigma", 2))
            return tile([_pose(*own, codec, meta) for own in pairs], columns=6)
        case SegmentBatch():
            colours = class_colours(len(meta["classes"]), meta.get("palette"))
            maps = [batch.labels[0].numpy() for _, batch in pairs[::3]]
            crops = [from_planes(image) for image, _ in pairs[::3]]
            tiles = [
                each
                for crop, own in zip(crops, maps, strict=True)
                for each in (crop, paint(crop, own, colours))
            ]
            return with_legend(tile(tiles, columns=4), by_area(*maps), meta["classes"], colours)
        case PersonBatch():
            return tile([_person(*own) for own in pairs], columns=12)
        case FrameBatch():
            return tile(
                [_frame(*own, config.model, meta["classes"]) for own in pairs[::3]], columns=3
            )
    return tile([from_planes(image) for image, _ in pairs])


def _pose(
    image: torch.Tensor, batch: PoseBatch, codec: UDPCodec, meta: dict[str, Any]
) -> np.ndarray:
    height, width = image.shape[1:]
    targets, weights = codec.encode(batch.keypoints, batch.visible, (height // 4, width // 4))
    heat = cv2.resize((targets * weights[..., None, None])[0].amax(0).numpy(), (width, height))[
        ..., None
    ]
    glowing = (from_planes(image) * (1 - 0.6 * heat) + 0.6 * heat * (0, 200, 255)).astype(np.uint8)
    return draw_crop(glowing, batch.keypoints[0].numpy(), weights[0].numpy() > 0, meta)


def _person(image: torch.Tensor, batch: PersonBatch) -> np.ndarray:
    crop = from_planes(move(image[None].float(), batch.moves)[0].byte())
    left, top, right, bottom = batch.erased[0].tolist()
    crop[top:bottom, left:right] = 128
    return captioned(crop, str(batch.instances[0]["person"]), "")


def _frame(frame: torch.Tensor, batch: FrameBatch, model: Any, names: list[str]) -> np.ndarray:
    canvas = Canvas(**dict(size=model.backbone.get("img_size")) | (model.get("canvas") or {}))
    image, truth = Augment(**model.get("augment") or {})(frame, batch.instances[0], canvas)
    picture, colours = from_planes(image), class_colours(min(len(names), 255))
    labels = np.where(truth.ignored, 255, truth.labels % 255).astype(np.uint8)
    for box, label in zip(truth.bboxes.int().tolist(), labels, strict=True):
        cv2.rectangle(picture, box[:2], box[2:], colours[label].tolist(), 2)
    return with_legend(picture, sorted({*labels.tolist()}) or [0], names, colours)
