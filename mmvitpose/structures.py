"""Batches as the datasets, models and metrics exchange them.

Each can turn itself into mmpose's per-instance data samples, which stock heads, metrics and hooks
expect. Nothing pays for that until it asks.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from mmengine.dataset import pseudo_collate
from mmengine.structures import InstanceData, PixelData
from mmpose.datasets.transforms import PackPoseInputs
from mmpose.structures import PoseDataSample
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import default_collate

IGNORED = 255  # the label of a pixel that neither the loss nor the metric counts

_NO_IMAGE = np.zeros((1, 1, 3), np.uint8)
_PACK = PackPoseInputs()
_PACK.meta_keys = (*_PACK.meta_keys, "upright", "source")


@dataclass
class PoseBatch:
    """The labels of a batch of crops."""

    keypoints: Tensor  # (B, K, 2), where the crop's corner pixels are at 0 and 1
    visible: Tensor  # (B, K), 1 where labelled
    instances: list[dict[str, Any]]  # box, ids and file of each crop, under mmpose's keys

    @classmethod
    def concatenate(cls, batches: Sequence[Self]) -> Self:
        """Datasets with fewer keypoints than the others are padded with unlabelled ones."""
        return cls(
            pad_sequence([row for batch in batches for row in batch.keypoints], batch_first=True),
            pad_sequence([row for batch in batches for row in batch.visible], batch_first=True),
            [instance for batch in batches for instance in batch.instances],
        )

    def __len__(self) -> int:
        return len(self.instances)

    def stack(self, key: str) -> np.ndarray:
        return np.stack([instance[key] for instance in self.instances])

    def in_photos(self, keypoints: np.ndarray) -> np.ndarray:
        """Points (B, K, 2) that have their crops' corner pixels at 0 and 1, in the photos' own."""
        centres, scales = self.stack("input_center"), self.stack("input_scale")
        return (keypoints - 0.5) * scales[:, None] + centres[:, None]

    def to(self, device: torch.device) -> Self:
        return self._apply(lambda tensor: tensor.to(device, non_blocking=True))

    def pin_memory(self) -> Self:
        return self._apply(Tensor.pin_memory)

    def _apply(self, move: Callable[[Tensor], Tensor]) -> Self:
        return replace(self, keypoints=move(self.keypoints), visible=move(self.visible))

    def data_samples(self, add_targets: Callable[[dict], dict] = dict) -> list[PoseDataSample]:
        """What mmpose's pipeline would have packed. `add_targets` is its `GenerateTarget`."""
        return [
            _PACK(add_targets({**instance, "img": _NO_IMAGE}))["data_samples"]
            for instance in self.instances
        ]


@dataclass
class PosePredictions(Sequence[PoseDataSample]):
    """Keypoints for a batch of crops. It also reads as a sequence of data samples."""

    batch: PoseBatch
    keypoints: np.ndarray  # (B, K, 2), in the photo's pixels
    scores: np.ndarray  # (B, K)
    heatmaps: Tensor | None = None  # (B, K, H, W), only on request

    def __len__(self) -> int:
        return len(self.batch)

    def __getitem__(self, index: Any) -> Any:
        return self._data_samples[index]

    @cached_property
    def _data_samples(self) -> list[PoseDataSample]:
        samples = self.batch.data_samples()
        for index, sample in enumerate(samples):
            sample.pred_instances = InstanceData(
                keypoints=self.keypoints[index, None],
                keypoint_scores=self.scores[index, None],
                keypoints_visible=self.scores[index, None],
                bboxes=sample.gt_instances.bboxes,
                bbox_scores=sample.gt_instances.bbox_scores,
            )
            if self.heatmaps is not None:
                sample.pred_fields = PixelData(heatmaps=self.heatmaps[index])
        return samples


@dataclass
class PersonBatch:
    """The labels of a batch of crops for re-identification."""

    identities: Tensor  # (B,), from 0 in training
    moves: Tensor  # (B, 3): 1 if training mirrors the crop, and its shift right and down
    erased: Tensor  # (B, 4), the left, top, right and bottom of what training hides; may be empty
    instances: list[dict[str, Any]]  # file, person, camera and role of each crop

    @classmethod
    def concatenate(cls, batches: Sequence[Self]) -> Self:
        return cls(
            torch.cat([batch.identities for batch in batches]),
            torch.cat([batch.moves for batch in batches]),
            torch.cat([batch.erased for batch in batches]),
            [instance for batch in batches for instance in batch.instances],
        )

    def __len__(self) -> int:
        return len(self.instances)

    def to(self, device: torch.device) -> Self:
        tensors = (self.identities, self.moves, self.erased)
        identities, moves, erased = (own.to(device, non_blocking=True) for own in tensors)
        return replace(self, identities=identities, moves=moves, erased=erased)


@dataclass
class SegmentBatch:
    """The labels of a batch of images, which in a test differ in size."""

    labels: list[Tensor]  # (H, W) each, 8-bit: a class, or `IGNORED`
    instances: list[dict[str, Any]]  # name, file and unpadded shape of each image

    @classmethod
    def concatenate(cls, batches: Sequence[Self]) -> Self:
        return cls(
            [labels for batch in batches for labels in batch.labels],
            [instance for batch in batches for instance in batch.instances],
        )

    def __len__(self) -> int:
        return len(self.instances)

    def to(self, device: torch.device) -> Self:
        return replace(self, labels=[own.to(device, non_blocking=True) for own in self.labels])

    def pin_memory(self) -> Self:
        return replace(self, labels=[own.pin_memory() for own in self.labels])


@dataclass
class FrameBatch:
    """The labels of a batch of frames, which stay on the host."""

    instances: list[dict[str, Any]]  # video, frame number, boxes, labels and which are ignored

    @classmethod
    def concatenate(cls, batches: Sequence[Self]) -> Self:
        return cls([instance for batch in batches for instance in batch.instances])

    def __len__(self) -> int:
        return len(self.instances)


class Cost(NamedTuple):
    """What a detector spent on one frame."""

    keep_rate: float  # of the canvas's regions
    image_keep_rate: float  # of those that show the frame
    backbone_macs: int
    macs: int
    cache_bytes: int
    seconds: float


@dataclass
class Detections:
    """What a detector found in one frame, the best first."""

    boxes: np.ndarray  # (N, 4): left, top, right and bottom, in the frame's pixels
    scores: np.ndarray  # (N,)
    labels: np.ndarray  # (N,), indices of the model's `classes`
    masks: dict[str, np.ndarray]  # the regions (rows, columns) kept for each reason; {} if all were
    region: tuple[float, ...]  # a region's height and width, in the frame's pixels
    cost: Cost


def collate(samples: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """Join what our pipelines yield into tensors. Leave mmpose's data samples in a list."""
    if isinstance(samples[0].get("data_samples", torch.empty(0)), Tensor):  # or there are none
        return default_collate(list(samples))
    labels = [sample["data_samples"] for sample in samples]
    if not hasattr(labels[0], "concatenate"):
        return pseudo_collate(samples)
    crops = [sample["inputs"] for sample in samples]
    if len({crop.shape for crop in crops}) == 1:
        crops = default_collate(crops)  # in a worker's shared memory
    return {"inputs": crops, "data_samples": labels[0].concatenate(labels)}
