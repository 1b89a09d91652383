"""The per-sample work: decode the photo and cut the crop. mmpose's transforms fit in between."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
import torch
from mmcv.transforms import BaseTransform
from mmpose import datasets as stock
from mmpose.structures.bbox import get_udp_warp_matrix
from scipy.special import ndtr, ndtri

from mmvitpose.datasets.photos import read_photo
from mmvitpose.registry import TRANSFORMS
from mmvitpose.structures import PoseBatch

Results = dict[str, Any]


@TRANSFORMS.register_module()
class LoadPhoto(BaseTransform):
    """mmpose's `LoadImage`, which in testing decodes a photo once for all its people."""

    def __init__(self) -> None:
        self._path: str | None = None
        self._pixels = np.empty(0)

    def transform(self, results: Results) -> Results:
        if "img" not in results:
            results["img"] = self._read(results)
        results["img_shape"] = results["ori_shape"] = results["img"].shape[:2]
        return results

    def _read(self, results: Results) -> np.ndarray:
        path, upright = results["img_path"], results.get("upright", True)
        if not getattr(results.get("dataset"), "test_mode", True):  # shuffled, so never reused
            return read_photo(path, upright)
        if path != self._path:
            self._pixels, self._path = read_photo(path, upright), path
        return self._pixels.copy()  # the next transform may draw on it


@TRANSFORMS.register_module()
class RandomBBoxTransform(stock.RandomBBoxTransform):
    """mmpose's, with the same draws. SciPy's `truncnorm` takes longer than cutting the crop."""

    @staticmethod
    def _truncnorm(low: float = -1.0, high: float = 1.0, size: tuple = ()) -> np.ndarray:
        return ndtri(np.random.uniform(ndtr(low), ndtr(high), size)).astype(np.float32)


@TRANSFORMS.register_module()
class UDPCrop(BaseTransform):
    """mmpose's `TopdownAffine(use_udp=True)`.

    `input_size` is (width, height). A config that leaves it out gets its backbone's `img_size`.
    """

    def __init__(self, input_size: Sequence[int] = (192, 256)) -> None:
        width, height = input_size
        self.input_size = (width, height)

    def transform(self, results: Results) -> Results:
        aspect = self.input_size[0] / self.input_size[1]
        centre, (width, height) = results["bbox_center"][0], results["bbox_scale"][0].tolist()
        width = max(width, height * aspect, 1e-3)  # a detector's box can be empty
        scale = np.array([width, width / aspect], np.float32)
        rotation = results.get("bbox_rotation", [0.0])[0]
        warp = get_udp_warp_matrix(centre, scale, rotation, self.input_size)

        results["img"] = cv2.warpAffine(results["img"], warp, self.input_size)
        if results.get("keypoints") is not None:
            keypoints = results["keypoints"][..., :2].astype(np.float32)
            results["transformed_keypoints"] = cv2.transform(keypoints, warp)
        results.update(
            bbox_scale=scale[None],
            input_size=self.input_size,
            input_center=centre,
            input_scale=scale,
        )
        return results


@TRANSFORMS.register_module()
class RandomMirror(BaseTransform):
    """Mirror the crop, and swap left and right. mmpose's `RandomFlip` copies the whole photo.

    Where the dataset does not know its `flip_indices`, nothing is mirrored.
    """

    def __init__(self, prob: float = 0.5) -> None:
        self.prob = prob

    def transform(self, results: Results) -> Results:
        if np.random.rand() < self.prob and results["flip_indices"] is not None:
            order = results["flip_indices"]
            keypoints = results["transformed_keypoints"][:, order]
            keypoints[..., 0] = results["input_size"][0] - 1 - keypoints[..., 0]
            results["img"] = cv2.flip(results["img"], 1)
            results["transformed_keypoints"] = keypoints
            results["keypoints_visible"] = results["keypoints_visible"][:, order]
        return results


@TRANSFORMS.register_module()
class PackCrop(BaseTransform):
    """End a pipeline with the 8-bit crop and a `PoseBatch` of one. Targets are made later."""

    KEYS = (
        *("id", "img_id", "img_path", "upright", "category_id", "crowd_index", "dataset_name"),
        *("bbox", "bbox_score", "bbox_scale", "head_size", "ori_shape", "img_shape"),
        *("keypoints", "keypoints_visible", "transformed_keypoints", "flip_indices"),
        *("input_size", "input_center", "input_scale"),
    )

    def transform(self, results: Results) -> Results:
        if results.get("keypoints") is None:  # a box to predict in
            keypoints, visible = np.zeros((1, 0, 2)), np.zeros((1, 0))
        else:
            keypoints = results["transformed_keypoints"] / np.subtract(results["input_size"], 1)
            visible = results["keypoints_visible"]
        labels = PoseBatch(
            torch.from_numpy(keypoints.astype(np.float32)),
            torch.from_numpy(visible.astype(np.float32)),
            [{key: results[key] for key in self.KEYS if key in results}],
        )
        return {"inputs": to_planes(results["img"]), "data_samples": labels}


def to_planes(image: np.ndarray) -> torch.Tensor:
    """(H, W, C) to (C, H, W)."""
    image = np.atleast_3d(image)
    planes = np.empty((image.shape[2], *image.shape[:2]), image.dtype)
    cv2.split(image, list(planes))  # several times faster than a transpose
    return torch.from_numpy(planes)


def from_planes(planes: torch.Tensor) -> np.ndarray:
    """(C, H, W) to (H, W, C)."""
    return planes.permute(1, 2, 0).contiguous().numpy()
