"""Segmenter's pipeline. Labels are `gt_seg_map`, so mmcv's resizing and flipping fit in between."""

from collections.abc import Sequence

import cv2
import numpy as np
import torch
from mmcv.transforms import BaseTransform

from mmvitpose.datasets.segments.label_files import read_labels
from mmvitpose.datasets.transforms import Results, to_planes
from mmvitpose.errors import InputError
from mmvitpose.registry import TRANSFORMS
from mmvitpose.structures import IGNORED, SegmentBatch

_LEVELS = np.arange(256.0)


@TRANSFORMS.register_module()
class LoadLabels(BaseTransform):
    """Read the label image, with its stored values turned into classes."""

    def transform(self, results: Results) -> Results:
        stored, table = read_labels(results["label_path"]), results["label_table"]
        if "img" in results and results["img"].shape[:2] != stored.shape:
            raise InputError(
                f"The label {results['label_path']} does not fit its image as that is shown. Turn "
                "the label, or save the image without its orientation tag."
            )
        labels = cv2.LUT(stored, table[:256]) if stored.dtype == np.uint8 else table[stored]
        return results | dict(gt_seg_map=labels)


@TRANSFORMS.register_module()
class RandomMixedCrop(BaseTransform):
    """A crop in which, within ten more tries, no class has `max_share` of the labelled pixels.

    `input_size` is (width, height). A config that leaves it out gets its backbone's `img_size`.
    `PackSegments` pads a smaller crop to that.
    """

    def __init__(self, input_size: Sequence[int] = (512, 512), max_share: float = 0.75) -> None:
        width, height = input_size
        self.input_size = (width, height)
        self.max_share = max_share

    def transform(self, results: Results) -> Results:
        labels, size = results["gt_seg_map"], np.array(self.input_size[::-1])
        for _ in range(11):
            top, left = np.random.randint((labels.shape - size).clip(min=0) + 1)
            box = np.s_[top : top + size[0], left : left + size[1]]
            counts = cv2.calcHist([labels[box]], [0], None, [IGNORED], [0, IGNORED])
            if self.max_share >= 1 or counts.max() < self.max_share * counts.sum():
                break
        return results | dict(img=results["img"][box], gt_seg_map=labels[box], pad_shape=size)


@TRANSFORMS.register_module()
class RandomColours(BaseTransform):
    """Change brightness, contrast, saturation and hue, each half the time. `hue` is in 2 degrees.

    mmpose's and mmdet's transforms of this kind also swap the colour channels.
    """

    def __init__(
        self,
        brightness: float = 32,
        contrast: Sequence[float] = (0.5, 1.5),
        saturation: Sequence[float] = (0.5, 1.5),
        hue: int = 18,
    ) -> None:
        self.ranges = np.array([(-brightness, brightness), contrast, saturation, (-hue, hue)])

    def transform(self, results: Results) -> Results:
        drawn = np.random.uniform(*self.ranges.T)
        offset, gain, saturation, hue = np.where(np.random.rand(4) < 0.5, drawn, (0, 1, 1, 0))
        early, late = (gain, 1) if np.random.rand() < 0.5 else (1, gain)
        image = _mapped(results["img"], (_LEVELS + offset).clip(0, 255) * early)
        if saturation != 1 or hue:
            channels = np.dstack([(_LEVELS + round(hue)) % 180, _LEVELS * saturation, _LEVELS])
            hsv = _mapped(cv2.cvtColor(image, cv2.COLOR_BGR2HSV), channels)
            image = cv2.cvtColor(hsv, cv2.COLOR_HSV2BGR)
        return results | dict(img=_mapped(image, _LEVELS * late))


def _mapped(image: np.ndarray, levels: np.ndarray) -> np.ndarray:
    return cv2.LUT(image, levels.clip(0, 255).astype(np.uint8))


@TRANSFORMS.register_module()
class PackSegments(BaseTransform):
    """End a pipeline with the 8-bit image and a `SegmentBatch` of one."""

    KEYS = ("name", "img_path", "upright")

    def transform(self, results: Results) -> Results:
        image, labels = results["img"], results["gt_seg_map"]
        instance = {key: results[key] for key in self.KEYS if key in results}
        instance["img_shape"] = image.shape[:2]
        below, right = np.subtract(results.get("pad_shape", labels.shape), labels.shape)
        if below or right:
            image = np.pad(image, [(0, below), (0, right), (0, 0)])
            labels = np.pad(labels, [(0, below), (0, right)], constant_values=IGNORED)
        batch = SegmentBatch([torch.from_numpy(np.ascontiguousarray(labels))], [instance])
        return {"inputs": to_planes(image), "data_samples": batch}
