"""TransReID's pipeline. The model normalises, moves and erases: its pose model needs the crop."""

import zlib
from collections.abc import Sequence
from typing import Literal

import numpy as np
import torch
from mmcv.transforms import BaseTransform
from PIL import Image

from mmvitpose.datasets.transforms import Results, to_planes
from mmvitpose.errors import check_choice
from mmvitpose.registry import TRANSFORMS
from mmvitpose.structures import PersonBatch

_FILTERS = dict(bilinear=Image.Resampling.BILINEAR, bicubic=Image.Resampling.BICUBIC)


@TRANSFORMS.register_module()
class ResizePerson(BaseTransform):
    """Stretch the crop with Pillow, as the public weights were trained.

    `input_size` is (width, height). A config that leaves it out gets its backbone's `img_size`.
    """

    def __init__(
        self,
        input_size: Sequence[int] = (128, 256),
        interpolation: Literal["bilinear", "bicubic"] = "bilinear",
    ) -> None:
        check_choice("The interpolation", interpolation, _FILTERS)
        width, height = input_size
        self.input_size = (width, height)
        self.filter = _FILTERS[interpolation]

    def transform(self, results: Results) -> Results:
        resized = Image.fromarray(results["img"]).resize(self.input_size, self.filter)
        return results | dict(img=np.array(resized))


@TRANSFORMS.register_module()
class RandomMirrorAndShift(BaseTransform):
    """Choose whether to mirror the crop, and a shift of up to `shift` pixels over black."""

    def __init__(self, prob: float = 0.5, shift: int = 10) -> None:
        self.prob = prob
        self.shift = shift

    def transform(self, results: Results) -> Results:
        mirrored = int(np.random.rand() < self.prob)
        down, right = self.shift - np.random.randint(2 * self.shift + 1, size=2)
        return results | dict(moves=[mirrored, right, down])


@TRANSFORMS.register_module()
class RandomErasedBox(BaseTransform):
    """Choose a box to hide, of a share `area` of the crop."""

    def __init__(
        self, prob: float = 0.5, area: Sequence[float] = (0.02, 1 / 3), min_aspect: float = 0.3
    ) -> None:
        self.prob = prob
        self.area = area
        self.min_aspect = min_aspect

    def transform(self, results: Results) -> Results:
        sides = np.array(results["img"].shape[1::-1])
        for _ in range(10 if np.random.rand() < self.prob else 0):  # until one fits
            area = np.random.uniform(min(self.area), max(self.area)) * sides.prod()
            aspect = self.min_aspect ** np.random.uniform(-1, 1)
            size = np.sqrt([area / aspect, area * aspect]).round().astype(int)
            if (size < sides).all():
                corner = np.random.randint(sides - size + 1)
                return results | dict(erased=[*corner, *(corner + size)])
        return results


@TRANSFORMS.register_module()
class PackPerson(BaseTransform):
    """End a pipeline with the 8-bit crop and a `PersonBatch` of one."""

    KEYS = ("img_path", "person", "camera", "is_query", "is_gallery")

    def transform(self, results: Results) -> Results:
        crop = to_planes(results["img"])
        instance = {key: results[key] for key in self.KEYS if key in results}
        if "identity" in results:
            instance["checksum"] = zlib.crc32(crop.contiguous().numpy().data)
        labels = PersonBatch(
            torch.tensor([results.get("identity", -1)]),
            torch.tensor([results.get("moves", [0] * 3)]),
            torch.tensor([results.get("erased", [0] * 4)]),
            [instance],
        )
        return {"inputs": crop, "data_samples": labels}
