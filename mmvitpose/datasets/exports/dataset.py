import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
from mmengine.dataset import BaseDataset

from mmvitpose.datasets.coco_files import AREA_PER_BOX, Entry
from mmvitpose.datasets.exports import preparing
from mmvitpose.datasets.exports.formats import read_export
from mmvitpose.datasets.exports.labels import Instance, Picture
from mmvitpose.datasets.exports.skeletons import pose_metainfo
from mmvitpose.datasets.keypoints import SKELETON_KEYS
from mmvitpose.errors import InputError, check_choice, first_few
from mmvitpose.registry import DATASETS


@DATASETS.register_module()
class KeypointExport(BaseDataset):
    """One `split` of the labels in the file or folder `ann_file`, in any format that we read.

    `metainfo` holds the arguments of `pose_metainfo`. Images are looked for under
    `data_prefix.img`. With `whole_frame`, each image is its one instance's box. `faults` lists the
    files that cannot be used, which are refused unless `strict` is off.
    """

    def __init__(
        self,
        data_root: str,
        split: Literal["train", "val", "test"],
        ann_file: str = "",
        categories: Sequence[str] | None = None,
        held_out: float = 0.2,
        whole_frame: bool = False,
        strict: bool = True,
        bbox_file: None = None,
        **options: Any,
    ) -> None:
        check_choice("The dataset's split", split, ("train", "val", "test"))
        if bbox_file:
            raise InputError("An export is tested with its own boxes. Leave `--boxes` out.")
        self.source = Path(data_root, ann_file)
        self.split, self.held_out, self.strict = split, held_out, strict
        self.categories = [categories] if isinstance(categories, str) else categories
        self.whole_frame = whole_frame
        super().__init__(data_root=data_root, **dict(data_prefix=dict(img="")) | options)

    @classmethod
    def _load_metainfo(cls, metainfo: Any = None) -> dict[str, Any]:
        if not (metainfo or {}).get("keypoints"):
            raise InputError("Name the keypoints in the dataset's `metainfo.keypoints`.")
        return pose_metainfo(**metainfo)

    def load_data_list(self) -> list[Entry]:
        _, export = read_export(self.source)
        names = self._metainfo["keypoint_name2id"]
        used = {name for own in export.pictures for each in own.instances for name in each.points}
        used |= {name for own in export.skeletons.values() for name in own.names}
        if unknown := [name for name in names if name not in used]:
            raise InputError(
                f"{self.source} has no keypoint {first_few(unknown)}. `metainfo.keypoints` takes "
                f"the labels' own names: {first_few(sorted(used), 30)}."
            )
        preparing.keep_labelled(export, names, self.categories)
        if not export.pictures:
            raise InputError(
                f"{self.source} has no labelled point of {first_few(self.categories or [*names])}."
            )
        self.faults = preparing.with_images(export, os.path.normpath(self.data_prefix["img"]))
        if self.strict or not export.pictures:
            preparing.refuse(self.faults)
        splits, self.faults[preparing.OVERLAP] = preparing.split_up(export, self.held_out)
        self.left_out, self.remarks = +export.left_out, export.remarks
        if not (pictures := splits[self.split]):
            raise InputError(
                f"No image of {self.source} is left for `{self.split}`. Raise `held_out`."
            )
        self.image_count = len(pictures)
        pairs = [
            (number, own, each) for number, own in enumerate(pictures) for each in own.instances
        ]
        return [self._sample(*own) | dict(id=index) for index, own in enumerate(pairs, 1)]

    def _sample(self, number: int, picture: Picture, instance: Instance) -> Entry:
        size, names = picture.size or (0, 0), self._metainfo["keypoint_name2id"]
        if self.whole_frame and len(picture.instances) > 1:
            raise InputError(f"{picture.path} has several instances. Set `whole_frame=False`.")
        own = preparing.box_of(instance, size)
        box = (0, 0, size[0] - 1, size[1] - 1) if self.whole_frame else own
        return dict(
            img_id=number,
            img_path=picture.path,
            upright=picture.upright,
            category_id=1,
            bbox=np.array([box], np.float32),
            bbox_score=np.ones(1, np.float32),
            keypoints=np.array([[instance.points.get(name, (0, 0)) for name in names]], np.float32),
            keypoints_visible=np.array([[name in instance.points for name in names]], np.float32),
            area=instance.area or AREA_PER_BOX * float(np.prod(own[2:] - own[:2])),
        )

    def get_data_info(self, idx: int) -> Entry:
        return super().get_data_info(idx) | {key: self._metainfo[key] for key in SKELETON_KEYS}

    def prepare_data(self, idx: int) -> Any:
        return self.pipeline(self.get_data_info(idx) | dict(dataset=self))

    def as_coco(self) -> Entry:
        """The labels that `CocoMetric` scores against."""
        labels = []
        for sample in map(self.get_data_info, range(len(self))):
            (box,), visible = sample["bbox"], sample["keypoints_visible"]
            label = dict(id=sample["id"], image_id=sample["img_id"], category_id=1, iscrowd=0)
            label.update(
                area=sample["area"], bbox=[*box[:2].tolist(), *(box[2:] - box[:2]).tolist()]
            )
            label["keypoints"] = np.dstack([sample["keypoints"], 2 * visible]).ravel().tolist()
            labels.append(label | dict(num_keypoints=int(visible.sum())))
        images = [dict(id=own) for own in {label["image_id"] for label in labels}]
        return dict(images=images, annotations=labels, categories=[dict(id=1, name="object")])

    def describe(self) -> str:
        text = f"{len(self):,} instances in {self.image_count:,} images, from {self.source}"
        if self.split == "val":  # beside the training set, which says the rest
            return text
        counts = [f"{count:,} {what}" for what, count in self.left_out.items()]
        remarks = [*self.remarks, *[f"left out: {', '.join(counts)}"] * bool(counts)]
        remarks += ["nothing is mirrored, as `flip_pairs` is None"] * (
            self._metainfo["flip_indices"] is None
        )
        return "; ".join([text, *remarks])
