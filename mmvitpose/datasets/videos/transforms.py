"""A detector's pipeline ends with the whole frame. The model resizes, crops and mirrors it."""

from typing import Any

import numpy as np
import torch
from mmcv.transforms import BaseTransform

from mmvitpose.datasets.photos import read_photo
from mmvitpose.datasets.transforms import Results
from mmvitpose.datasets.video_files import FrameReader
from mmvitpose.errors import InputError
from mmvitpose.registry import TRANSFORMS
from mmvitpose.structures import FrameBatch


@TRANSFORMS.register_module()
class LoadFrame(BaseTransform):
    """From an image, or from its place in a video file."""

    def __init__(self) -> None:
        self._reader = FrameReader()

    def read(self, frame: dict[str, Any]) -> np.ndarray:
        if "place" in frame:
            return self._reader.read(frame["img_path"], frame["place"], frame["checksum"])
        return read_photo(frame["img_path"], frame.get("upright", True))

    def transform(self, results: Results) -> Results:
        return results | dict(img=self.read(results))


@TRANSFORMS.register_module()
class LoadEarlierFrames(LoadFrame):
    """Has a CNN train on masked frames, as old as those of a stream with this `period`.

    It adds the last whole frame's pixels, and the boxes of the frame just before.
    """

    def __init__(self, period: int = 8) -> None:
        super().__init__()
        self.period = period

    def transform(self, results: Results) -> Results:
        dataset, index, age = (
            results["dataset"],
            results["sample_idx"],
            np.random.randint(self.period),
        )
        if not 0 < age <= index:
            return results
        whole, previous = (dataset.get_data_info(index - own) for own in (age, 1))
        if (whole["video"], whole["shape"]) != (results["video"], results["shape"]):
            return results
        return results | dict(earlier=self.read(whole), earlier_boxes=previous["boxes"])


@TRANSFORMS.register_module()
class PackFrame(BaseTransform):
    """End a pipeline with the 8-bit frame (H, W, 3) and a `FrameBatch` of one."""

    KEYS = (
        "sample_idx",
        "video",
        "frame",
        "boxes",
        "labels",
        "ignored",
        "earlier",
        "earlier_boxes",
    )

    def transform(self, results: Results) -> Results:
        if results["img"].shape[:2] != results["shape"] or results.get("flip"):
            raise InputError(
                f"{results['img_path']} no longer fits its boxes. A detector's pipeline may only "
                "change colours; `model.augment` zooms and mirrors."
            )
        instance = {key: results[key] for key in self.KEYS if key in results}
        frame = torch.from_numpy(np.ascontiguousarray(results["img"]))
        return {"inputs": frame, "data_samples": FrameBatch([instance])}
