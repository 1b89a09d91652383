"""Boxes that are already known: COCO's annotations or results, MOT's table, or our own results."""

import json
import re
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from mmvitpose.datasets.coco_files import check_boxes, check_results, read_json
from mmvitpose.datasets.tables import read_rows
from mmvitpose.errors import InputError
from mmvitpose.files import read_lines
from mmvitpose.inference.finders.base import set_boxes
from mmvitpose.inference.prediction import Prediction

Box = tuple[Any, float, str]  # corners, score and class


class BoxFile:
    """A subclass fills `boxes`, and says under which `key` a frame's are."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.boxes: dict[Any, list[Box]] = defaultdict(list)

    @property
    def classes(self) -> list[str]:
        return sorted({name for boxes in self.boxes.values() for *_, name in boxes})

    def key(self, frame: Prediction) -> Hashable:
        raise NotImplementedError

    def __call__(self, frames: Sequence[Prediction]) -> None:
        for frame in frames:
            try:
                rows = self.boxes.get(self.key(frame), [])
                set_boxes(frame, *([row[column] for row in rows] for column in range(3)))
            except InputError as error:
                frame.error = str(error)


class _ByName:
    """Finds the listed file whose path ends most like an input's."""

    def __init__(self, path: Path, names: Sequence[str]) -> None:
        self.path, self._alike = path, defaultdict[str, list[str]](list)
        for name in dict.fromkeys(names):
            self._alike[_parts(name)[0]].append(name)

    def has(self, source: str) -> bool:
        return bool(self._alike.get(_parts(source)[0]))

    def __getitem__(self, source: str) -> str:
        parts = _parts(str(Path(source).absolute()))

        def shared(name: str) -> tuple[int, bool]:
            same = np.cumprod([a == b for a, b in zip(_parts(name), parts, strict=False)]).sum()
            return int(same), same == len(_parts(name))

        if not (alike := sorted(self._alike.get(parts[0], []), key=shared, reverse=True)):
            raise InputError(f"{self.path} does not list {source}.")
        if len(alike) > 1 and shared(alike[0]) == shared(alike[1]):
            raise InputError(f"{source} could be {alike[0]} or {alike[1]} in {self.path}.")
        return alike[0]


def _parts(name: str) -> tuple[str, ...]:
    return PurePosixPath(name.replace("\\", "/").casefold()).parts[::-1] or ("",)


class CocoLabels(BoxFile):
    def __init__(self, path: Path, content: Any) -> None:
        super().__init__(path)
        coco = check_boxes(str(path), content)
        self._images = {image["file_name"]: image for image in coco["images"]}
        self._names = _ByName(path, list(self._images))
        names = {own["id"]: str(own.get("name", own["id"])) for own in coco["categories"]}
        self.category_ids = {name: number for number, name in names.items()}
        last = {own["id"]: [own["width"] - 1, own["height"] - 1] * 2 for own in coco["images"]}
        for label in coco["annotations"]:
            if not label.get("iscrowd"):  # and inside the image, as mmpose's datasets have it
                box = np.clip(_corners(label["bbox"]), 0, last[label["image_id"]])
                self.boxes[label["image_id"]].append((box, 1, names[label["category_id"]]))

    def key(self, frame: Prediction) -> Hashable:
        _refuse_video(self.path, frame)
        image = self._images[self._names[frame.source]]
        _check_size(self.path, frame, image)
        frame.extra["image_id"] = image["id"]
        return image["id"]


class CocoResults(BoxFile):
    """They name no files, so an image's `file_name`, or else its id, must be its file's name."""

    def __init__(self, path: Path, content: Any) -> None:
        super().__init__(path)
        boxes = check_results(str(path), content)
        self._ids = {own["file_name"]: own["image_id"] for own in boxes if "file_name" in own}
        self._names = _ByName(path, list(map(str, self._ids)))
        self.category_ids = {}
        for own in boxes:
            name = "person" if own["category_id"] == 1 else str(own["category_id"])
            self.category_ids[name] = own["category_id"]
            self.boxes[own["image_id"]].append((_corners(own["bbox"]), own["score"], name))

    def key(self, frame: Prediction) -> Hashable:
        _refuse_video(self.path, frame)
        stem = Path(frame.source).stem
        if self._ids:  # an image without boxes is in no entry
            key = self._ids[self._names[frame.source]] if self._names.has(frame.source) else None
        elif (key := stem if stem in self.boxes else coco_image_id(frame.source)) is None:
            raise InputError(
                f"{self.path} knows images by their numbers, and {frame.source} is not named by "
                "one. Use an annotation file, which lists the names."
            )
        frame.extra |= {} if key is None else dict(image_id=key)
        return key


class MotTable(BoxFile):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._video: str | None = None
        for row in read_rows(path):
            left, top, width, height = row.numbers(2, 6)
            score = row.numbers(6, 7)[0] if len(row) > 6 else 1
            if row.whole(0) < 1:
                raise InputError(f"{row.where} has a frame below 1, where MOT's start.")
            if score:  # 0 marks a label to ignore, and -1 a result without a score
                box = _corners([left - 1, top - 1, width, height])  # pixels count from 1
                self.boxes[row.whole(0) - 1].append((box, 1 if score == -1 else score, "object"))

    def key(self, frame: Prediction) -> Hashable:
        if frame.frame is None or self._video not in (None, frame.source):
            raise InputError(
                f"{self.path} has the boxes of one video, so none for {frame.source}. For a "
                "folder of frames, add `--fps`."
            )
        self._video = frame.source
        return frame.frame


class OwnResults(BoxFile):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._sizes: dict[str, dict[str, Any]] = {}
        for number, line in enumerate(read_lines(path), start=1):
            try:
                entry = json.loads(line)
                if "error" not in entry:
                    size = {key: entry[key] for key in ("width", "height") if key in entry}
                    self._sizes.setdefault(str(entry["source"]), size)
                    self.boxes[str(entry["source"]), entry.get("frame")] += [
                        (
                            _four(own["box"]),
                            float(own.get("score", 1)),
                            str(own.get("label") or "object").strip(),
                        )
                        for own in entry["instances"]
                    ]
            except (AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
                raise InputError(
                    f"Line {number} of {path} needs a `source`, and `instances` that each have a "
                    "`box` of four numbers."
                ) from error
        self._names = _ByName(path, list(self._sizes))

    def key(self, frame: Prediction) -> Hashable:
        name = self._names[frame.source]
        if frame.starts_anew:
            _check_size(self.path, frame, self._sizes[name])
        return name, frame.frame


def open_box_file(source: str | Path) -> BoxFile:
    path = Path(source).expanduser()
    if not path.is_file():
        raise InputError(f"`--boxes` is `whole` or a file, and {path} does not exist.")
    opened: BoxFile
    if path.suffix.lower() == ".json":
        content = read_json(str(path))
        opened = (CocoResults if isinstance(content, list) else CocoLabels)(path, content)
    else:
        opened = (OwnResults if path.suffix.lower() == ".jsonl" else MotTable)(path)
    if not opened.boxes:
        raise InputError(f"{path} holds no boxes.")
    return opened


def coco_image_id(source: str) -> int | None:
    """From a name such as 000000000139.jpg or COCO_val2014_000000000139.jpg."""
    found = re.fullmatch(r"(?:COCO_\w+_)?([0-9]{1,18})", Path(source).stem)
    return int(found[1]) if found else None


def _corners(box: Sequence[float]) -> list[float]:
    left, top, width, height = box
    return [left, top, left + width, top + height]


def _four(box: Any) -> np.ndarray:
    return np.asarray_chkfinite(box, np.float32).reshape(4)


def _check_size(path: Path, frame: Prediction, stated: Mapping[str, Any]) -> None:
    height, width = frame.image.shape[:2]
    if (stated.get("width", width), stated.get("height", height)) != (width, height):
        raise InputError(
            f"{frame.source} is {width}x{height} pixels when upright, and {path} has its boxes "
            f"for {stated.get('width')}x{stated.get('height')}."
        )


def _refuse_video(path: Path, frame: Prediction) -> None:
    if frame.frame is not None:
        raise InputError(
            f"{path} has boxes for images, and {frame.source} is a video. That takes MOT's table, "
            "or a predictions.jsonl."
        )
