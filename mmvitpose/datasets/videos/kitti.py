from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from mmvitpose.datasets.tables import read_rows
from mmvitpose.datasets.videos.base import (
    Box,
    Frame,
    Frames,
    check_numbers,
    image_frames,
    numbered_images,
)
from mmvitpose.errors import InputError
from mmvitpose.registry import DATASETS

_LABELS = dict(pedestrian=0, person=0, person_sitting=0, car=1, van=1, truck=1, cyclist=2)
_DROPPED = ("tram", "misc", "dontcare")


@DATASETS.register_module()
class KittiTracking(Frames):
    """`training/image_02/SEQUENCE/FRAME.png` and `training/label_02/SEQUENCE.txt`."""

    METAINFO = dict(classes=("pedestrian", "car", "cyclist"))  # noqa: RUF012

    def _find(self, name: str) -> Path:
        for up in ("training/", "*/training/", ""):  # each download unpacks into its own folder
            if found := sorted(self.root.glob(up + name)):
                return found[0]
        raise InputError(f"{self.root} has no training/{name}. Check `--data-root`.")

    def read_frames(self) -> Iterator[Frame]:
        labels = self._find("label_02")
        for folder in sorted(self._find("image_02").glob("[!.]*/")):
            images, boxes = numbered_images(folder), defaultdict(list)
            for row in read_rows(path := labels / f"{folder.name}.txt"):
                left, top, right, bottom = row.numbers(6, 10)
                if (kind := row[2].lower()) in _LABELS:
                    boxes[row.whole(0)].append(Box(left, top, right, bottom, _LABELS[kind]))
                elif kind not in _DROPPED:
                    raise InputError(f"{row.where} has `{row[2]}`, which is no type of KITTI's.")
            check_numbers(path, list(boxes), list(images))
            for frame in image_frames(folder.name, self.chosen(list(images.items()))):
                yield frame | dict(boxes=boxes[frame["frame"]])
