from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
from mmengine.dataset import BaseDataset

from mmvitpose.classes import check_classes
from mmvitpose.datasets.holding_out import held_groups, original_name
from mmvitpose.datasets.photos import read_sizes
from mmvitpose.datasets.unlabelled import find_images
from mmvitpose.errors import InputError, first_few

Frame = dict[str, Any]
T = TypeVar("T")


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float
    label: int
    ignored: bool = False


class Frames(BaseDataset):
    """Frames with boxes, video by video. A subclass reads them in `read_frames`.

    `part` is the stretch of each video to use, as two shares of its length. Of that, every
    `every`-th frame is taken. With `held_out`, that share of the videos is for `test_mode`, and the
    rest for training.
    """

    def __init__(
        self,
        data_root: str,
        part: Sequence[float] = (0, 1),
        every: int = 1,
        held_out: float = 0,
        **options: Any,
    ) -> None:
        if np.shape(part) != (2,) or not 0 <= part[0] < part[1] <= 1:
            raise InputError(
                "The dataset's `part` is two rising shares from 0 to 1, as in [0, 0.5]."
            )
        if type(every) is not int or every < 1:
            raise InputError("The dataset's `every` is a whole number of frames.")
        self.part, self.every, self.held_out = part, every, held_out
        self.root = Path(data_root)
        super().__init__(data_root=data_root, **dict(data_prefix={}) | options)

    def read_frames(self) -> Iterator[Frame]:
        """Each has a `video`, a `frame` number, an `img_path`, its `shape` and its `boxes`."""
        raise NotImplementedError

    def chosen(self, frames: Sequence[T]) -> Sequence[T]:
        first, last = (int(share * len(frames)) for share in self.part)
        return frames[first : last : self.every]

    def load_data_list(self) -> list[Frame]:
        if not self.root.is_dir():
            raise InputError(f"The folder {self.root} does not exist. Name one with `--data-root`.")
        self.counts = Counter[str]()
        frames = list(self.read_frames())
        if held := held_groups((original_name(own["video"]) for own in frames), self.held_out):
            frames = [
                own for own in frames if (original_name(own["video"]) in held) == self.test_mode
            ]
        frames = list(map(self._with_arrays, frames))
        classes = check_classes(self._metainfo["classes"], is_segmentation=False)
        self._metainfo.update(classes=classes, has_boxes=True)
        if not self.counts["boxes"]:
            raise InputError(
                f"The {len(frames):,} chosen frames in {self.root} have no box. Check the labels, "
                "and the dataset's `part`."
            )
        return frames

    def _with_arrays(self, frame: Frame) -> Frame:
        table = np.array(frame["boxes"], np.float32).reshape(-1, 6)
        table[:, :4] = table[:, :4].clip(0, frame["shape"][::-1] * 2)
        inside = (table[:, 2:4] > table[:, :2]).all(1)
        table, ignored = table[inside], table[inside, 5] > 0
        self.counts.update(boxes=(~ignored).sum(), ignored=ignored.sum(), empty=(~inside).sum())
        return frame | dict(
            boxes=table[:, :4].copy(), labels=table[:, 4].astype(np.int64), ignored=ignored
        )

    def prepare_data(self, idx: int) -> Any:
        return self.pipeline(self.get_data_info(idx) | dict(dataset=self))

    def _infos(self) -> Iterator[Frame]:
        return map(self.get_data_info, range(len(self)))

    def videos(self) -> list[list[int]]:
        """The indices of each video's frames."""
        grouped = groupby(self._infos(), lambda frame: frame["video"])
        return [[frame["sample_idx"] for frame in frames] for _, frames in grouped]

    def box_batches(self) -> Iterator[tuple[tuple[int, int], np.ndarray]]:
        """All boxes that count, some thousands at a time, with their frames' shape."""
        waiting: dict[tuple[int, int], list[np.ndarray]] = defaultdict(list)
        for frame in self._infos():
            waiting[shape := frame["shape"]].append(frame["boxes"][~frame["ignored"]])
            if len(waiting[shape]) == 1000:
                yield shape, np.concatenate(waiting.pop(shape))
        yield from ((shape, np.concatenate(boxes)) for shape, boxes in waiting.items())

    def _gaps(self) -> int:
        return sum(
            one["video"] == other["video"] and other["frame"] != one["frame"] + 1
            for one, other in pairwise(self._infos())
        )

    def describe(self) -> str:
        counts, videos, classes = self.counts, len(self.videos()), self._metainfo["classes"]
        source = (
            "images" if videos == len(self) else f"frames of {videos:,} video{'s' * (videos > 1)}"
        )
        text = f"{len(self):,} {source} in {self.root}, "
        text += f"with {counts['boxes']:,} boxes of {first_few(classes)}"
        if self.test_mode and (gaps := self._gaps()):
            text += f"; {gaps:,} follow a gap, and so are not masked"
        text += f"; {counts['missing']:,} images are missing" * bool(counts["missing"])
        text += f"; {counts['ignored']:,} more are ignored" * bool(counts["ignored"])
        return text + f"; {counts['empty']:,} are empty or outside the frame" * bool(
            counts["empty"]
        )


def numbered_images(folder: Path) -> dict[int, str]:
    """The images in a folder, in the order of the numbers that are their names."""
    found: dict[int, str] = {}
    for path in find_images(str(folder)):
        if not (stem := Path(path).stem.lower().removeprefix("frame").lstrip("_-")).isdecimal():
            raise InputError(f"{path} is not named by its frame's number, as in 000001.jpg.")
        if found.setdefault(int(stem), path) != path:
            raise InputError(f"{found[int(stem)]} and {path} are the same frame. Remove one.")
    if not found:
        raise InputError(f"{folder} does not exist, or holds no image.")
    return dict(sorted(found.items()))


def image_frames(video: str, images: Sequence[tuple[int, str]]) -> list[Frame]:
    sizes = read_sizes([path for _, path in images])
    return [
        dict(video=video, frame=number, img_path=path, shape=sizes[path][1][::-1])
        for number, path in images
    ]


def check_numbers(source: Path, labelled: Sequence[int], frames: Sequence[int]) -> None:
    if strays := sorted(set(labelled) - set(frames)):
        raise InputError(
            f"{source} has boxes in frame {first_few(strays)}, and the {len(frames):,} frames are "
            f"numbered {frames[0]} to {frames[-1]}. Check that no frame is missing or cut off, and "
            "that both count from the same number."
        )
