"""Images without labels, and their pipeline."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
import torchvision.transforms
from mmcv.transforms import BaseTransform
from mmengine.dataset import BaseDataset

from mmvitpose.datasets.photos import check_photos
from mmvitpose.datasets.transforms import Results, to_planes
from mmvitpose.errors import InputError
from mmvitpose.registry import DATASETS, TRANSFORMS

SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".webp", ".tif", ".tiff")


def find_images(folder: str) -> list[str]:
    return find_files(folder, SUFFIXES)


def find_files(folder: str, suffixes: tuple[str, ...]) -> list[str]:
    """Every such file in `folder` and below, in a fixed order, but for hidden ones."""
    paths, visited = [], set()
    for parent, folders, files in os.walk(folder, followlinks=True):
        if (real := os.path.realpath(parent)) in visited:  # through a link
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        names = [name for name in files if name.lower().endswith(suffixes) and name[0] != "."]
        paths += [os.path.join(parent, name) for name in sorted(names)]
    return paths


@DATASETS.register_module()
class ImageFolder(BaseDataset):
    """All images in the folder `data_prefix.img` under `data_root`, and in those below it."""

    def __init__(self, data_prefix: dict[str, str] | None = None, **options: Any) -> None:
        super().__init__(data_prefix=data_prefix or dict(img=""), **options)

    def load_data_list(self) -> list[dict[str, str]]:
        folder = self.data_prefix["img"]
        if not Path(folder).is_dir():
            raise InputError(f"The folder {folder} does not exist. Name one with `--data-root`.")
        if not (paths := find_images(folder)):
            raise InputError(f"{folder} holds no image ({', '.join(SUFFIXES)}).")
        check_photos(dict.fromkeys(paths), folder)
        return [dict(img_path=path) for path in paths]


@TRANSFORMS.register_module()
class RandomCropAndMirror(BaseTransform):
    """A random `area` of the image, stretched by up to 4/3, and mirrored half the time.

    `input_size` is (width, height). A config that leaves it out gets its backbone's `img_size`.
    """

    def __init__(
        self, input_size: Sequence[int] = (224, 224), area: Sequence[float] = (0.2, 1.0)
    ) -> None:
        width, height = input_size
        self.input_size = (width, height)
        self.area = area
        self.ratios = (width / height * 3 / 4, width / height * 4 / 3)

    def transform(self, results: Results) -> Results:
        shape = torch.empty(results["img"].shape[:2], device="meta")
        draw = torchvision.transforms.RandomResizedCrop.get_params
        top, left, height, width = draw(shape, self.area, self.ratios)
        part = results["img"][top : top + height, left : left + width]
        method = cv2.INTER_AREA if width > self.input_size[0] else cv2.INTER_CUBIC
        part = cv2.resize(part, self.input_size, interpolation=method)
        results["img"] = cv2.flip(part, 1) if np.random.rand() < 0.5 else part
        return results


@TRANSFORMS.register_module()
class PackImage(BaseTransform):
    """End a pipeline with the 8-bit image alone."""

    def transform(self, results: Results) -> Results:
        return {"inputs": to_planes(results["img"])}
