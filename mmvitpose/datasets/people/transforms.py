"""TransReID's pipeline. Normalising and erasing are left to the model's device."""

from collections.abc import Sequence
from typing import Literal

import cv2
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
    """Mirror the crop, and move it by up to `shift` pixels over black."""

    def __init__(self, prob: float = 0.5, shift: int = 10) -> None:
        self.prob = prob
        self.shift = shift

    def transform(self, results: Results) -> Results:
        image, shift = results["img"], self.shift
        image = cv2.flip(image, 1) if np.random.rand() < self.prob else image
        top, left = np.random.randint(2 * shift + 1, size=2)
        padded = cv2.copyMakeBorder(image, shift, shift, shift, shift, cv2.BORDER_CONSTANT)
        return results | dict(img=padded[top:, left:][: image.shape[0], : image.shape[1]])


@TRANSFORMS.register_module()
class RandomErasedBox(BaseTransform):
    """Choose a box to hide. The model fills it, because its pose model needs the crop whole."""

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
        labels = PersonBatch(
            torch.tensor([results.get("identity", -1)]),
            torch.tensor([results.get("erased", [0] * 4)]),
            [{key: results[key] for key in self.KEYS if key in results}],
        )
        return {"inputs": to_planes(results["img"]), "data_samples": labels}
