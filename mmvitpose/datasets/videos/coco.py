import os
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

from mmvitpose.datasets.coco_files import Entry, read_boxes
from mmvitpose.datasets.exports.images import locate
from mmvitpose.datasets.exports.labels import Picture
from mmvitpose.datasets.photos import check_photos, read_sizes
from mmvitpose.datasets.videos.base import Box, Frame, Frames
from mmvitpose.errors import InputError, first_few
from mmvitpose.registry import DATASETS


@DATASETS.register_module()
class CocoFrames(Frames):
    """COCO's JSON. Images with a `video_id` and a `frame_id` are frames; others stand alone.

    The classes are the file's categories, in the order of their ids or of `metainfo.classes`.
    Categories of one name are one class.
    """

    def __init__(
        self, data_root: str, ann_file: str, check_sizes: bool = True, **options: Any
    ) -> None:
        self.check_sizes = check_sizes
        super().__init__(data_root, ann_file=ann_file, **options)

    def read_frames(self) -> Iterator[Frame]:
        coco, folder = read_boxes(self.ann_file), self.data_prefix.get("img", self.root)
        boxes = self._boxes(coco)
        images = [pair for video in self._videos(coco["images"]) for pair in video]
        paths = self._paths([image for _, image in images], str(folder))
        images = [(video, image) for video, image in images if image["id"] in paths]
        sizes = {paths[own["id"]]: (own["width"], own["height"]) for _, own in images}
        unrotated = check_photos(sizes if self.check_sizes else dict.fromkeys(sizes), self.ann_file)
        if not self.check_sizes:
            sizes = {path: upright for path, (_, upright) in read_sizes(list(sizes)).items()}
        for video, image in images:
            path = paths[image["id"]]
            yield dict(
                video=video,
                frame=image.get("frame_id") or 0,
                img_path=path,
                upright=path not in unrotated,
                shape=(int(sizes[path][1]), int(sizes[path][0])),
                boxes=boxes[image["id"]],
            )

    def _paths(self, images: list[Entry], folder: str) -> dict[Any, str]:
        """Where the file's own names lead nowhere, the images are looked for under `folder`."""
        paths = {own["id"]: os.path.join(folder, own["file_name"]) for own in images}
        if all(map(os.path.isfile, paths.values())):
            return paths
        pictures = {own["id"]: Picture(own["file_name"], Path(self.ann_file), []) for own in images}
        self.counts["missing"] = len(locate(list(pictures.values()), folder))
        return {key: own.path for key, own in pictures.items() if own.path} or paths

    def _boxes(self, coco: Entry) -> dict[Any, list[Box]]:
        categories = sorted(
            coco["categories"], key=lambda own: (isinstance(own["id"], str), own["id"])
        )
        names = {own["id"]: str(own.get("name", own["id"])) for own in categories}
        classes = self._metainfo["classes"] = list(
            dict.fromkeys(self._metainfo.get("classes") or names.values())
        )
        boxes = defaultdict(list)
        for label in coco["annotations"]:
            if (name := names[label["category_id"]]) not in classes:
                raise InputError(
                    f"{self.ann_file} has boxes of `{name}`, which is none of the classes "
                    f"({first_few(classes)}). Add it to `metainfo.classes`."
                )
            left, top, width, height = label["bbox"]
            ignored = bool(label.get("iscrowd") or label.get("ignore"))
            box = Box(left, top, left + width, top + height, classes.index(name), ignored)
            boxes[label["image_id"]].append(box)
        return boxes

    def _videos(self, images: list[Entry]) -> Iterator[list[tuple[str, Entry]]]:
        videos, stills = defaultdict(list), []
        for image in images:
            if image.get("video_id") in (None, -1):
                stills.append((image["file_name"], image | dict(frame_id=0)))
            elif type(image.get("frame_id")) is int:
                videos[str(image["video_id"])].append(image)
            else:
                raise InputError(
                    f"{self.ann_file}: image {image['id']!r} has a `video_id`, and so needs a "
                    "whole number as its `frame_id`."
                )
        for video, frames in videos.items():
            frames.sort(key=lambda own: own["frame_id"])
            for one, other in pairwise(own["frame_id"] for own in frames):
                if one == other:
                    raise InputError(f"{self.ann_file}: video {video} has frame {one} twice.")
            yield [(video, frame) for frame in self.chosen(frames)]
        yield list(self.chosen(stills))
