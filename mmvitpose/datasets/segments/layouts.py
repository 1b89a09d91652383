import os
from collections import Counter
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from mmengine.dataset import BaseDataset

from mmvitpose.classes import check_classes, check_palette, check_same_meaning
from mmvitpose.datasets.holding_out import held_groups, original_name
from mmvitpose.datasets.photos import read_sizes
from mmvitpose.datasets.segments import label_values
from mmvitpose.datasets.segments.label_files import Survey, survey
from mmvitpose.datasets.segments.pairing import pair_files
from mmvitpose.errors import InputError, first_few
from mmvitpose.files import read_lines
from mmvitpose.registry import DATASETS
from mmvitpose.structures import IGNORED

_BACKGROUNDS = ("background", "_background_", "__background__", "bg")
MOST_UNNAMED = 32  # more values are more often a smoothed mask than classes


@DATASETS.register_module()
class LabelFolders(BaseDataset):
    """The images in `data_prefix.img`, each with a label PNG in `data_prefix.labels`.

    `metainfo` may name the `classes`, and give their `palette`. `values` lists the stored value, or
    values, of each class; by default they count from 0 or, with `reduce_zero_label`, from 1.
    `ignore` lists the values of unlabelled pixels, by default 255. With `held_out`, that share of
    the images is for `test_mode`, and the rest for training.
    """

    def __init__(
        self,
        data_root: str,
        data_prefix: dict[str, str],
        values: Sequence[int | Sequence[int]] | None = None,
        ignore: int | Sequence[int] | None = None,
        reduce_zero_label: bool = False,
        image_ending: str = "",
        label_ending: str = "",
        split_file: str = "",
        held_out: float = 0,
        **options: Any,
    ) -> None:
        if data_prefix.keys() != {"img", "labels"}:
            raise InputError("The dataset's `data_prefix` names two folders: `img` and `labels`.")
        if values and reduce_zero_label:
            raise InputError("Set the dataset's `values` or its `reduce_zero_label`, not both.")
        if not isinstance(values or (), Sequence):
            raise InputError("The dataset's `values` is a list, in the order of the classes.")
        self.values = [_listed(own) for own in values or []]
        self.ignore = None if ignore is None else set(_listed(ignore))
        if 0 in (self.ignore or ()) and not (values or reduce_zero_label):
            raise InputError(
                "With 0 ignored, the classes cannot count from 0. Set `reduce_zero_label=True` if "
                "the first is stored as 1, or list their `values`."
            )
        self.first = int(reduce_zero_label)
        self.held_out = held_out
        self.endings = image_ending, label_ending
        self.split_file = split_file and os.path.join(data_root, split_file)
        super().__init__(data_root=data_root, data_prefix=data_prefix, **options)

    @classmethod
    def _load_metainfo(cls, metainfo: Any = None) -> dict[str, Any]:
        """`classes` may be a text file, with a name on each line."""
        given = dict(metainfo or {})
        if isinstance(names := given.get("classes"), str) and os.path.isfile(names):
            given["classes"] = read_lines(names)
        found = super()._load_metainfo(given)
        if found.get("classes") is not None:
            found["classes"] = check_classes(found["classes"])
        return found

    def load_data_list(self) -> list[dict[str, Any]]:
        folders = self.data_prefix["img"], self.data_prefix["labels"]
        pairs = pair_files(*folders, *self.endings, self.split_file)
        labels = [label for _, label in pairs.values()]
        with ThreadPoolExecutor(8) as pool:
            surveys = dict(zip(labels, pool.map(survey, labels), strict=True))
        self._read_values(surveys)
        sizes, upright = read_sizes([image for image, _ in pairs.values()]), {}
        for image, label in pairs.values():
            (stored, shown), size = sizes[image], surveys[label].size
            if size not in (stored, shown):
                raise InputError(
                    f"The label {label} is {size[0]}x{size[1]}, and its image "
                    f"{shown[0]}x{shown[1]}. Export it at that size, or resize it unsmoothed."
                )
            if stored != shown:
                upright[image] = size == shown
        self.sizes = {surveys[label].size: image for image, label in pairs.values()}
        held = held_groups(map(original_name, pairs), self.held_out)
        # Sizes cannot tell for a half turn or a square. The same tool labelled those.
        usual = any(upright.values()) or not upright
        return [
            dict(name=name, img_path=image, label_path=label, upright=upright.get(image, usual))
            for name, (image, label) in pairs.items()
            if not held or (original_name(name) in held) == self.test_mode
        ]

    def _read_values(self, surveys: Mapping[str, Survey]) -> None:
        label_values.check_palettes(surveys)
        if not self.values and self.ignore is None and not self.first:
            label_values.check_one_foreground(surveys)
        kinds = {(*own.colours.items(), *own.pixels): path for path, own in surveys.items()}
        self.surveys = {path: surveys[path] for path in kinds.values()}
        self.pixels = Counter[int]()
        for own in surveys.values():
            self.pixels.update(own.pixels)
        names = self._metainfo.get("classes")
        values = self.values or label_values.default_values(
            set(self.pixels), self.ignore, len(names) if names else None, self.first
        )
        classes = names or check_classes([f"class {index}" for index in range(len(values))])
        if len(values) != len(classes):
            raise InputError(f"The dataset has {len(classes)} classes, but {len(values)} `values`.")
        if self.first and classes[0].lower() in _BACKGROUNDS:
            raise InputError(
                f"`reduce_zero_label` leaves out the value 0, and would shift the classes, since "
                f"the first is `{classes[0]}`. Turn it off."
            )
        meant = {value for own in values for value in own}
        ignored = ({IGNORED} - meant if self.ignore is None else self.ignore) | set(
            range(self.first)
        )
        self.table = label_values.lookup_table(values, ignored, surveys)
        check_palette(self._metainfo.get("palette"), len(classes))
        guessed = [
            [index, own[0]]
            for index, own in enumerate(values)
            if own[0] in self.pixels and not (self.values or self.first)
        ]
        self._metainfo.update(
            classes=classes, is_named=bool(names), label_values=values, guessed_values=guessed
        )
        self._check_counts(values)

    def _check_counts(self, values: label_values.Values) -> None:
        folder, present = self.data_prefix["labels"], sorted(self.pixels)
        self.absent = [
            name
            for name, own in zip(self._metainfo["classes"], values, strict=True)
            if not any(value in self.pixels for value in own)
        ]
        if len(self.absent) == len(values):
            raise InputError(f"Every pixel in {folder} is unlabelled: they hold {present}.")
        if self.test_mode:
            return
        # Stored as 0, 128 and 255, or with 255 for the last class.
        named = self._metainfo["is_named"]
        unclear = len(present) == len(values) if named else 2 * len(self.absent) > len(values)
        if self.absent and unclear and not self.values and (self.ignore is None or not named):
            raise InputError(
                f"No label in {folder} shows {first_few(self.absent)}. "
                f"{label_values.advice(present, len(values) if named else None)} "
                "Otherwise list `values` from 0 up."
            )
        if not (named or self.values) and len(values) > MOST_UNNAMED:
            raise InputError(f"In {folder}: {label_values.advice(present)}")
        if len(self.absent) == len(values) - 1:
            raise InputError(
                f"The labels in {folder} show one class alone, which leaves nothing to learn. "
                f"They hold {first_few(present, 5)}."
            )

    def get_data_info(self, idx: int) -> dict[str, Any]:
        return super().get_data_info(idx) | dict(label_table=self.table)

    def check_apart(self, validation: Any) -> None:
        """Each split decides alone what its values mean, so they must agree."""
        if isinstance(validation, LabelFolders):
            label_values.check_palettes(self.surveys | validation.surveys)
            check_same_meaning(validation.metainfo, self.metainfo, "the training labels")
            check_same_meaning(self.metainfo, validation.metainfo, "the validation labels")

    def describe(self) -> str:
        classes, values = self._metainfo["classes"], self._metainfo["label_values"]
        text = f"{len(self):,} images of {len(classes)} classes, in {self.data_prefix['img']}"
        if values != [[index] for index in range(len(values))]:
            meanings = [
                f"{'/'.join(map(str, own))} is {name}"
                for own, name in zip(values, classes, strict=True)
            ]
            text += f"; {first_few(meanings, 2)}"
        if ignored := sorted(value for value in self.pixels if self.table[value] == IGNORED):
            share = sum(self.pixels[value] for value in ignored) / self.pixels.total()
            text += f"; {share:.1%} of the pixels are unlabelled ({first_few(ignored)})"
        return text + (f"; no pixel shows {first_few(self.absent)}" if self.absent else "")


def _listed(values: int | Sequence[int]) -> list[int]:
    listed = list(values) if isinstance(values, Sequence) else [values]
    if not all(isinstance(value, int) for value in listed):
        raise InputError(f"The dataset's `values` and `ignore` are whole numbers, not {values!r}.")
    return listed


@DATASETS.register_module()
class CityscapesLabels(LabelFolders):
    """Reads the `labelTrainIds` files where there are any, and else the download's `labelIds`."""

    SCORED_IDS = (7, 8, 11, 12, 13, 17, *range(19, 29), 31, 32, 33)

    def __init__(self, data_root: str, data_prefix: dict[str, str], **options: Any) -> None:
        layout: dict[str, Any] = dict(label_ending="_gtFine_labelTrainIds", values=range(19))
        if not any(Path(data_root, data_prefix["labels"]).rglob("*_labelTrainIds.png")):
            others = [value for value in range(34) if value not in self.SCORED_IDS]
            layout = dict(label_ending="_gtFine_labelIds", values=self.SCORED_IDS, ignore=others)
        layout["image_ending"] = "_leftImg8bit"
        super().__init__(data_root, data_prefix, **layout | options)
