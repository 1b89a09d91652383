"""Find each image's label by their common stem."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Container
from pathlib import Path

from mmvitpose.datasets.unlabelled import SUFFIXES, find_images
from mmvitpose.errors import InputError, first_few
from mmvitpose.files import read_lines


def pair_files(
    image_dir: str, label_dir: str, image_ending: str, label_ending: str, split_file: str
) -> dict[str, tuple[str, str]]:
    """Each stem's image and label. An ending lies between stem and suffix, as in `a_mask.png`.

    Without a `split_file`, which lists the stems, every image and every label needs its partner.
    """
    together = not label_ending and os.path.realpath(image_dir) == os.path.realpath(label_dir)
    labels = _by_stem(label_dir, label_ending, suffix=".png" * together)
    images = _by_stem(image_dir, image_ending, {path for own in labels.values() for path in own})
    stems = _listed(split_file, images) if split_file else sorted(images.keys() | labels.keys())
    for found, partners, lacking, folder in (
        (images, labels, "label", label_dir),
        (labels, images, "image", image_dir),
    ):
        if alone := [found[stem][0] for stem in stems if stem not in partners]:
            raise InputError(
                f"{folder} has no {lacking} for {first_few(alone)}. The two share their name up to "
                "the suffix; set the dataset's `label_ending` for names such as a_mask.png, or "
                "list the names to use in a `split_file`."
            )
        if twins := [found[stem] for stem in stems if len(found.get(stem, ())) > 1]:
            raise InputError(f"{' and '.join(twins[0])} have one name. Remove or rename one.")
    return {
        _stem(images[stem][0], image_dir, image_ending): (images[stem][0], labels[stem][0])
        for stem in stems
    }


def _stem(path: str, folder: str, ending: str) -> str:
    stem = os.path.splitext(os.path.relpath(path, folder))[0]
    return stem[: len(stem) - len(ending)]


def _key(name: str) -> str:
    """macOS stores an accent apart from its letter."""
    return unicodedata.normalize("NFC", name).lower()


def _by_stem(
    folder: str, ending: str, taken: Container[str] = (), suffix: str = ""
) -> dict[str, list[str]]:
    if not os.path.isdir(folder):
        raise InputError(
            f"The folder {folder} does not exist. Set `--data-root` or the dataset's `data_prefix`."
        )
    found = defaultdict(list)
    for path in find_images(folder):
        named = Path(path).stem.lower().endswith(ending.lower()) and path.lower().endswith(suffix)
        if named and path not in taken:
            found[_key(_stem(path, folder, ending))].append(path)
    if not found:
        raise InputError(f"{folder} holds no image named *{ending} ({', '.join(SUFFIXES)}).")
    return dict(found)


def _listed(split_file: str, images: dict[str, list[str]]) -> list[str]:
    stems = {}
    for line in read_lines(split_file):
        name = _key(os.path.normpath(line.replace("\\", "/")))
        stem, suffix = os.path.splitext(name)
        stems[stem if name not in images and suffix in SUFFIXES else name] = line
    if missing := [line for stem, line in stems.items() if stem not in images]:
        raise InputError(f"{split_file} lists {first_few(missing)}, for which there is no image.")
    if not stems:
        raise InputError(f"{split_file} lists no image.")
    return list(stems)
