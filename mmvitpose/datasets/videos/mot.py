import re
from collections import defaultdict
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from mmvitpose.datasets.tables import Row, read_rows
from mmvitpose.datasets.video_files import VIDEO_SUFFIXES, checksum, read_video
from mmvitpose.datasets.videos.base import (
    Box,
    Frame,
    Frames,
    check_numbers,
    image_frames,
    numbered_images,
)
from mmvitpose.errors import InputError, first_few
from mmvitpose.files import read_lines
from mmvitpose.registry import DATASETS

_LIKE_PEOPLE = (1, 2, 7, 8, 12)  # MOT16's pedestrians, riders, still people, distractors, mirrors


def mot_labels(root: Path) -> list[Path]:
    """Each sequence's gt/gt.txt, in any letter case, up to two folders down."""
    found = (path for up in ("", "*/", "*/*/") for path in root.glob(f"{up}[gG][tT]/*"))
    return sorted(path for path in found if path.name.lower() == "gt.txt")


@DATASETS.register_module()
class MOTSequences(Frames):
    """Folders with `gt/gt.txt`, and `img1` or one video file. `sequences` is a pattern for them.

    The classes are those of `gt/labels.txt` or `metainfo.classes`, and else people alone.
    """

    def __init__(self, data_root: str, sequences: str = "*", **options: Any) -> None:
        self.sequences = sequences
        super().__init__(data_root, **options)

    def read_frames(self) -> Iterator[Frame]:
        files = [
            own
            for own in mot_labels(self.root)
            if fnmatch(own.parents[1].absolute().name, self.sequences)
        ]
        # MOT17 holds each sequence three times, with the boxes of three public detectors.
        files = list(
            {re.sub(r"(MOT17-\d+)-(DPM|FRCNN|SDP)", r"\1", str(own)): own for own in files}.values()
        )
        if not files:
            raise InputError(f"{self.root} has no sequence `{self.sequences}` with a gt/gt.txt.")
        lists = {
            path: read_lines(own)
            for path in files
            if (own := path.with_name("labels.txt")).is_file()
        }
        named = self._metainfo.get("classes") or [name for own in lists.values() for name in own]
        classes = self._metainfo["classes"] = list(dict.fromkeys(named or ["person"]))
        for path in files:
            boxes = defaultdict(list)
            for row in read_rows(path):
                if box := _box(row, lists.get(path, classes), classes):
                    boxes[row.whole(0)].append(box)
            for frame in self._frames(path, list(boxes)):
                yield frame | dict(boxes=boxes[frame["frame"]])

    def _frames(self, labels: Path, labelled: list[int]) -> list[Frame]:
        folder = labels.parents[1]
        video = (
            str(folder.relative_to(self.root)) if folder != self.root else folder.absolute().name
        )
        inside = sorted(own for own in folder.iterdir() if not own.name.startswith("."))
        if pictures := [own for own in inside if own.name.lower() == "img1"]:
            images = numbered_images(pictures[0])
            if 0 in images and 0 not in labelled:
                raise InputError(
                    f"The images in {pictures[0]} count from 0, and MOT's frames from 1. Number "
                    "the images from 1, so that no box lands on the wrong one."
                )
            check_numbers(labels, labelled, list(images))
            return image_frames(video, self.chosen(list(images.items())))
        files = [str(own) for own in inside if own.suffix.lower() in VIDEO_SUFFIXES]
        if len(files) != 1:
            has = first_few(files) or "neither"
            raise InputError(f"{folder} needs a folder `img1` or one video file, and has {has}.")
        frames = [
            dict(video=video, frame=place + 1, img_path=files[0], shape=pixels.shape[:2])
            | dict(place=place, checksum=checksum(pixels))
            for place, pixels in enumerate(read_video(files[0]))
        ]
        check_numbers(labels, labelled, range(1, len(frames) + 1))
        return list(self.chosen(frames))


def _box(row: Row, own_classes: list[str], classes: list[str]) -> Box | None:
    left, top, width, height = row.numbers(2, 6)
    ignored = len(row) > 6 and row.numbers(6, 7) == [0]
    # In MOT15's ten columns, the last three are a place in the world.
    has_class = len(row) in (8, 9) or (len(row) > 9 and len(own_classes) > 1)
    number = row.whole(7) if has_class else 1
    if len(own_classes) == 1 and (ignored or number == -1):
        if number not in (-1, *_LIKE_PEOPLE):
            return None
        number = 1
    if not 0 < number <= len(own_classes) or own_classes[number - 1] not in classes:
        raise InputError(
            f"{row.where} has class {number}, which is none of {first_few(classes)}. Name the "
            "classes, which count from 1, on the lines of gt/labels.txt."
        )
    left, top = left - 1, top - 1  # pixels count from 1
    label = classes.index(own_classes[number - 1])
    return Box(left, top, left + width, top + height, label, ignored)
