from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from mmvitpose.datasets.videos.base import Box, Frame, Frames, image_frames, numbered_images
from mmvitpose.errors import InputError
from mmvitpose.limits import check_label_size
from mmvitpose.registry import DATASETS

_SYNSETS = (
    "n02691156 airplane, n02419796 antelope, n02131653 bear, n02834778 bicycle, n01503061 bird, "
    "n02924116 bus, n02958343 car, n02402425 cattle, n02084071 dog, n02121808 domestic cat, "
    "n02503517 elephant, n02118333 fox, n02510455 giant panda, n02342885 hamster, "
    "n02374451 horse, n02129165 lion, n01674464 lizard, n02484322 monkey, n03790512 motorcycle, "
    "n02324045 rabbit, n02509815 red panda, n02411705 sheep, n01726692 snake, n02355227 squirrel, "
    "n02129604 tiger, n04468005 train, n01662784 turtle, n04530566 watercraft, n02062744 whale, "
    "n02391049 zebra"
)
_NAMES = dict(entry.split(" ", 1) for entry in _SYNSETS.split(", "))
_LABELS = {synset: index for index, synset in enumerate(_NAMES)}


@DATASETS.register_module()
class ImageNetVID(Frames):
    """The download's `Data/VID/SPLIT` and `Annotations/VID/SPLIT`."""

    METAINFO = dict(classes=tuple(_NAMES.values()))  # noqa: RUF012

    def __init__(self, data_root: str, split: str, **options: Any) -> None:
        self.split = split
        super().__init__(data_root, **options)

    def read_frames(self) -> Iterator[Frame]:
        data, labels = (self.root / kind / "VID" / self.split for kind in ("Data", "Annotations"))
        if not data.is_dir():
            raise InputError(f"The folder {data} does not exist. Check `--data-root`.")
        for outer in sorted(data.glob("[!.]*/")):  # training videos lie one folder deeper
            for folder in sorted(outer.glob("[!.]*/")) or [outer]:
                video = folder.relative_to(data)
                images = self.chosen(list(numbered_images(folder).items()))
                for frame in image_frames(str(video), images):
                    name = f"{Path(frame['img_path']).stem}.xml"
                    yield frame | dict(boxes=_read_boxes(labels / video / name))


def _read_boxes(path: Path) -> list[Box]:
    check_label_size(path)
    try:
        boxes = []
        for entry in ElementTree.parse(path).iterfind("object"):
            corners = ("xmin", "ymin", "xmax", "ymax")
            left, top, right, bottom = (
                float(entry.findtext(f"bndbox/{own}", "")) for own in corners
            )
            boxes.append(Box(left, top, right, bottom, _LABELS[entry.findtext("name", "").strip()]))
    except KeyError as error:
        raise InputError(f"{path} has the class {error}, which is none of VID's 30.") from error
    except (OSError, ElementTree.ParseError, ValueError) as error:
        raise InputError(f"Cannot read the labels in {path}: {error}.") from error
    return boxes
