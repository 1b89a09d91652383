import os
import re
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any, Literal

from mmengine.dataset import BaseDataset

from mmvitpose.datasets.holding_out import held_names
from mmvitpose.datasets.photos import check_photos
from mmvitpose.datasets.unlabelled import SUFFIXES, find_images
from mmvitpose.errors import InputError, check_choice, first_few
from mmvitpose.registry import DATASETS

Crop = dict[str, Any]  # img_path, and the names of its person and camera, which may be None


class PeopleDataset(BaseDataset, ABC):
    """The training crops or, in `test_mode`, the queries and the gallery."""

    def __init__(self, data_root: str, **options: Any) -> None:
        self.junk = 0
        super().__init__(data_root=data_root, serialize_data=False, **options)

    @abstractmethod
    def training_crops(self) -> list[Crop]: ...

    @abstractmethod
    def test_crops(self) -> list[Crop]:
        """Each with `is_query` and `is_gallery`."""

    def load_data_list(self) -> list[Crop]:
        crops = self.test_crops() if self.test_mode else self.training_crops()
        if not crops:
            raise InputError(f"No crop in {self.data_root} is left for this split.")
        check_photos(dict.fromkeys(crop["img_path"] for crop in crops), self.data_root)
        # Sorted, so that every process numbers them alike.
        people, cameras = (
            sorted({crop[key] for crop in crops} - {None}) for key in ("person", "camera")
        )
        numbers = {person: number for number, person in enumerate(people)}
        self._metainfo.update(num_identities=len(people), cameras=cameras)
        return [dict(crop, identity=numbers.get(crop["person"], -1)) for crop in crops]

    def check_apart(self, validation: Any) -> None:
        own = {crop["img_path"] for crop in self.data_list}
        if both := [crop["img_path"] for crop in validation.data_list if crop["img_path"] in own]:
            raise InputError(
                f"Training and validation share {first_few(both, 1)}. Give both datasets the same "
                "`held_out`, or train with `--no-validate`."
            )

    def describe(self) -> str:
        queries = sum(crop.get("is_query", False) for crop in self.data_list)
        gallery = sum(crop.get("is_gallery", False) for crop in self.data_list)
        crops = f"{queries:,} queries and a gallery of {gallery:,}" if self.test_mode else None
        folder = os.path.commonpath([crop["img_path"] for crop in self.data_list])
        junk = f" ({self.junk:,} more are junk)" if self.junk else ""
        return (
            f"{crops or f'{len(self):,} crops'}, of {self._metainfo['num_identities']:,} people "
            f"and {len(self._metainfo['cameras']) or 'unnamed'} cameras, in {folder}{junk}"
        )

    def _folder(self, *names: str) -> Path | None:
        """The first of these in the root, in any letter case."""
        if not os.path.isdir(self.data_root):
            raise InputError(f"The folder {self.data_root} does not exist. Set `--data-root`.")
        found = {path.name.lower(): path for path in Path(self.data_root).iterdir()}
        return next((found[name] for name in names if name in found and found[name].is_dir()), None)


def _images(folder: Path) -> list[str]:
    if not (paths := find_images(str(folder))):
        raise InputError(f"{folder} holds no image ({', '.join(SUFFIXES)}).")
    return paths


def _as(crops: list[Crop], query: bool, gallery: bool) -> list[Crop]:
    return [dict(crop, is_query=query, is_gallery=gallery) for crop in crops]


@DATASETS.register_module()
class MarketDataset(PeopleDataset):
    """The layout of Market-1501 and Occluded-Duke, whose files are named `PERSON_cCAMERA...`.

    Person -1 is junk, and is left out. In the gallery, person 0 is nobody's match.
    """

    def training_crops(self) -> list[Crop]:
        return self._read("bounding_box_train")

    def test_crops(self) -> list[Crop]:
        gallery = [
            dict(crop, person=None) if crop["person"] == "0" else crop
            for crop in self._read("bounding_box_test")
        ]
        return _as(self._read("query"), True, False) + _as(gallery, False, True)

    def _read(self, name: str) -> list[Crop]:
        if not (folder := self._folder(name)):
            raise InputError(
                f"{self.data_root} has no folder {name}. Set `--data-root` to the one that holds "
                "it or, for one folder to each person, use the dataset `PersonFolders`."
            )
        names = {path: re.match(r"(?i)(-?\d+)_c(\d+)", Path(path).name) for path in _images(folder)}
        if unparsed := [path for path, found in names.items() if not found]:
            raise InputError(
                f"Cannot tell the person and camera of {first_few(unparsed)}. Names must start as "
                "0001_c1 does. Rename the files, or move them out."
            )
        crops = [
            dict(img_path=path, person=str(int(found[1])), camera=str(int(found[2])))
            for path, found in names.items()
            if found and int(found[1]) != -1
        ]
        self.junk += len(names) - len(crops)
        return crops


@DATASETS.register_module()
class PersonFolders(PeopleDataset):
    """`PERSON/IMAGE` or, with cameras, `PERSON/CAMERA/IMAGE`.

    Those folders lie in `train`, and in `query` and `gallery` or else `val` or `test`; `prefer`
    chooses between the last two. If they lie in the root, a share of the people is `held_out`.
    Without a `query`, each crop is one.
    """

    def __init__(
        self,
        data_root: str,
        cameras: bool = True,
        held_out: float = 0.2,
        prefer: Literal["val", "test"] = "val",
        **options: Any,
    ) -> None:
        if not 0 <= held_out < 1:
            raise InputError(f"`held_out` is a share of the people below 1, not {held_out}.")
        check_choice("`prefer`", prefer, ("val", "test"))
        self.prefer = prefer
        self.with_cameras = cameras
        self.held_out = held_out
        super().__init__(data_root, **options)

    def training_crops(self) -> list[Crop]:
        return self._read(folder) if (folder := self._folder("train")) else self._split()[0]

    def test_crops(self) -> list[Crop]:
        if (query := self._folder("query")) and (gallery := self._folder("gallery")):
            return _as(self._read(query), True, False) + _as(self._read(gallery), False, True)
        if folder := self._folder(self.prefer, "val", "test"):
            return _as(self._read(folder), True, True)
        if self._folder("train"):
            raise InputError(
                f"{self.data_root} has `train`, but neither `query` and `gallery` nor `val` or "
                "`test`. Add them, or train with `--no-validate`."
            )
        return _as(self._split()[1], True, True)

    def _split(self) -> tuple[list[Crop], list[Crop]]:
        if other := self._folder("query", "gallery", "val", "test"):
            raise InputError(f"{self.data_root} has `{other.name}`, but not the rest of its split.")
        crops = self._read(Path(self.data_root))
        people = (crop["person"] for crop in crops)
        held = held_names(people, self.held_out, least=2)  # a test needs two
        return (
            [crop for crop in crops if crop["person"] not in held],
            [crop for crop in crops if crop["person"] in held],
        )

    def _read(self, folder: Path) -> list[Crop]:
        places = {path: Path(path).relative_to(folder).parts[:-1] for path in _images(folder)}
        if loose := [path for path, place in places.items() if not place]:
            raise InputError(f"{first_few(loose)} is in no person's folder. Move it into one.")
        cameras = {
            path: place[1] if self.with_cameras and len(place) > 1 else None
            for path, place in places.items()
        }
        unplaced = [path for path, camera in cameras.items() if camera is None]
        if 0 < len(unplaced) < len(places):
            raise InputError(
                f"Other crops lie in a camera's folder, but not {first_few(unplaced)}. Move them, "
                "or set the dataset's `cameras=False` if those folders are no cameras."
            )
        return [
            dict(img_path=path, person=places[path][0], camera=cameras[path]) for path in places
        ]
