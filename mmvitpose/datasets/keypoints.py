"""mmpose's keypoint datasets, under their own names, with their files checked before a run."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
from mmengine.dataset import BaseDataset
from mmpose import datasets as stock
from mmpose.datasets.datasets import BaseCocoStyleDataset

from mmvitpose.datasets.coco_files import Entry, read_annotations, read_detections
from mmvitpose.datasets.photos import Size, check_photos
from mmvitpose.errors import InputError
from mmvitpose.registry import DATASETS

SKELETON_KEYS = (
    "dataset_name",
    "upper_body_ids",
    "lower_body_ids",
    "flip_pairs",
    "flip_indices",
    "dataset_keypoint_weights",
    "skeleton_links",
)


class CheckedDataset(BaseCocoStyleDataset):
    """Refuses missing or malformed files. `skipped` counts the instances that cannot be used."""

    def __init__(self, *args: Any, check_sizes: bool = True, **options: Any) -> None:
        self.check_sizes = check_sizes
        self.skipped = 0
        super().__init__(*args, **options)

    def load_data_list(self) -> list[Entry]:
        self._check_files_exist()
        try:
            instances = super().load_data_list()
        except InputError:
            raise
        except (AssertionError, AttributeError, LookupError, TypeError, ValueError) as error:
            raise InputError(
                f"{self.ann_file} is not in the format of {type(self).__name__}: {error!r}."
            ) from error
        if not instances:
            raise InputError(
                f"{self.ann_file} has no instance with a box and a labelled keypoint "
                f"({self.skipped:,} without). A keypoint is labelled if its third value is above 0."
            )
        sizes: dict[str, Size | None] = {}
        for instance in instances:
            labelled_size = instance.pop("labelled_size", None)
            sizes[instance["img_path"]] = labelled_size if self.check_sizes else None
        unrotated = check_photos(sizes, self.ann_file)
        for instance in instances:
            if instance["img_path"] in unrotated:
                instance["upright"] = False
        return instances

    def _check_files_exist(self) -> None:
        if not Path(self.ann_file).is_file():
            raise InputError(
                f"The annotation file {self.ann_file} does not exist. "
                "Put the dataset there, or name its folder with `--data-root`."
            )
        if self.bbox_file and not Path(self.bbox_file).is_file():
            raise InputError(
                f"The detector's box file {self.bbox_file} does not exist. Pass `--boxes FILE`, "
                "or `--boxes gt` to test with the labelled boxes."
            )

    def _get_topdown_data_infos(self, instance_list: list[Entry]) -> list[Entry]:
        usable = super()._get_topdown_data_infos(instance_list)
        self.skipped = len(instance_list) - len(usable)
        return usable

    def get_data_info(self, idx: int) -> Entry:
        # mmpose deep-copies the skeleton for every sample, though transforms only read it.
        skeleton = {key: self._metainfo[key] for key in SKELETON_KEYS}
        return BaseDataset.get_data_info(self, idx) | skeleton


class _Owned(dict):
    """A label that nothing else uses. Copying its lists would be half of mmpose's parsing."""

    def __deepcopy__(self, memo: dict) -> Entry:
        return dict(self)


class CheckedCocoDataset(CheckedDataset):
    """A `CheckedDataset` whose annotations are COCO JSON."""

    def _read_annotations(self) -> tuple[Entry, dict[Any, Entry]]:
        coco = read_annotations(self.ann_file, self._metainfo["num_keypoints"])
        self._metainfo["CLASSES"] = coco["categories"]
        for image in coco["images"]:
            image["img_id"] = image["id"]
            image["img_path"] = str(Path(self.data_prefix["img"], image["file_name"]))
        return coco, {image["id"]: image for image in coco["images"][:: self.sample_interval]}

    def _load_annotations(self) -> tuple[list[Entry], list[Entry]]:
        coco, images = self._read_annotations()
        instances = []
        for image, _, label in _by_photo(images, coco["annotations"]):
            if self.data_mode == "topdown":
                label["segmentation"] = None  # unused, and most of the file
            instance = self.parse_data_info(dict(raw_ann_info=_Owned(label), raw_img_info=image))
            instances.append(instance | {"labelled_size": (image["width"], image["height"])})
        return instances, list(images.values())

    def _load_detection_results(self) -> list[Entry]:
        coco, images = self._read_annotations()
        count = self._metainfo["num_keypoints"]
        unknown = dict(
            keypoints=np.zeros((1, count, 2), np.float32),
            keypoints_visible=np.ones((1, count), np.float32),
        )
        instances = []
        for image, index, box in _by_photo(images, read_detections(self.bbox_file, coco)):
            corners = np.array([box["bbox"]], np.float32)
            corners[:, 2:] += corners[:, :2]
            instances.append(
                dict(
                    id=index,
                    img_id=image["id"],
                    img_path=image["img_path"],
                    labelled_size=(image["width"], image["height"]),
                    category_id=box["category_id"],
                    bbox=corners,
                    bbox_score=np.array([box["score"]], np.float32),
                    **unknown,
                )
            )
        return instances


def _by_photo(images: dict[Any, Entry], entries: list[Entry]) -> list[tuple[Entry, int, Entry]]:
    """(image, index, entry), with each photo's entries together so that it is decoded once."""
    groups = defaultdict(list)
    for index, entry in enumerate(entries):
        groups[entry["image_id"]].append((index, entry))
    return [(image, *item) for image_id, image in images.items() for item in groups[image_id]]


@DATASETS.register_module()
class CocoDataset(CheckedCocoDataset, stock.CocoDataset):
    pass


@DATASETS.register_module()
class CocoWholeBodyDataset(CheckedCocoDataset, stock.CocoWholeBodyDataset):
    pass


@DATASETS.register_module()
class AicDataset(CheckedCocoDataset, stock.AicDataset):
    pass


@DATASETS.register_module()
class AP10KDataset(CheckedCocoDataset, stock.AP10KDataset):
    pass


@DATASETS.register_module()
class OCHumanDataset(CheckedCocoDataset, stock.OCHumanDataset):
    pass


@DATASETS.register_module()
class MpiiDataset(CheckedDataset, stock.MpiiDataset):
    def _check_files_exist(self) -> None:
        super()._check_files_exist()
        if self.headbox_file and not Path(self.headbox_file).is_file():
            raise InputError(f"{self.headbox_file} does not exist. PCKh needs its head sizes.")
        if self.bbox_file:
            raise InputError("MPII is tested with its labelled boxes only. Pass `--boxes gt`.")
