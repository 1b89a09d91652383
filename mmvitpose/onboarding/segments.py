from pathlib import Path
from typing import Any

import numpy as np

from mmvitpose.datasets.exports.labels import split_named
from mmvitpose.datasets.segments.label_files import survey
from mmvitpose.datasets.segments.label_values import default_values, mixed_foregrounds
from mmvitpose.datasets.segments.layouts import MOST_UNNAMED
from mmvitpose.datasets.unlabelled import find_images
from mmvitpose.errors import InputError, first_few
from mmvitpose.files import read_lines
from mmvitpose.onboarding.draft import Draft
from mmvitpose.onboarding.request import Request
from mmvitpose.onboarding.sizing import on_gpu, samples_to_see
from mmvitpose.structures import IGNORED

_IMAGES = ("images", "image", "img", "imgs", "img_dir", "jpegimages")
_LABELS = ("masks", "mask", "labels", "label", "annotations", "ann_dir", "segmentationclass")
_ENDINGS = ("_mask", "-mask", "_label", "_seg", "_gt", "_L")
Folders = dict[str, str]  # `img` and `labels`, under the root


def _children(folder: Path) -> dict[str, Path]:
    return {own.name.lower(): own for own in sorted(folder.iterdir()) if own.is_dir()}


def _pair(folder: Path) -> tuple[Path, Path] | None:
    inside = _children(folder)
    images, labels = (
        [inside[own] for own in names if own in inside and find_images(str(inside[own]))]
        for names in (_IMAGES, _LABELS)
    )
    return (images[0], labels[0]) if images and labels else None


def mask_folders(root: Path) -> dict[str | None, Folders]:
    """Each split's two folders, as `images/SPLIT`, `SPLIT/images` or, for no split, `images`."""
    pairs: dict[str | None, tuple[Path, Path] | None]
    if top := _pair(root):
        images, labels = (
            {split_named([name]): own for name, own in _children(side).items()} for side in top
        )
        pairs = {own: (images[own], labels[own]) for own in images if own and own in labels} or {
            None: top
        }
    else:
        pairs = {
            split: _pair(own)
            for name, own in _children(root).items()
            if (split := split_named([name]))
        }
    return {
        split: dict(img=str(pair[0].relative_to(root)), labels=str(pair[1].relative_to(root)))
        for split, pair in pairs.items()
        if pair
    }


def draft_segments(request: Request, folders: dict[str | None, Folders]) -> Draft:
    root, draft = request.root, Draft.on(request.model or "segmenter_t_mask_own", "Segmenter")
    training = folders.get("train") or next(iter(folders.values()))
    others = [folders[own] for own in ("val", "test") if folders.get(own, training) is not training]
    prefixes = dict(train=training, val=(others or [training])[0], test=(others or [training])[-1])
    labels = {own["labels"]: find_images(str(root / own["labels"])) for own in prefixes.values()}
    surveys = {path: survey(path) for paths in labels.values() for path in paths}
    shared: dict[str, Any] = dict(type="LabelFolders", data_root=str(root), reduce_zero_label=False)
    shared |= _classes(root, {value for own in surveys.values() for value in own.pixels}, draft)
    if mixed_foregrounds(surveys):
        shared |= dict(values=[0, [1, 255]], ignore=[])
        draft.notes[0] = (
            "Found images and masks. Some mark with 1, others with 255: taken as one class."
        )
    stems = [Path(path).stem for path in labels[training["labels"]]]
    image_stem = Path(find_images(str(root / training["img"]))[0]).stem
    for ending in _ENDINGS:
        if all(stem.endswith(ending) for stem in stems) and not image_stem.endswith(ending):
            shared["label_ending"] = ending
    own_options: dict[str, Any] = {split: dict(data_prefix=own) for split, own in prefixes.items()}
    count, batch = len(stems), 8 if on_gpu() else 4
    lists = {own: f"ImageSets/Segmentation/{own.replace('test', 'val')}.txt" for own in prefixes}
    if not others and all((root / own).is_file() for own in lists.values()):  # Pascal VOC's
        own_options = {
            split: dict(own, split_file=lists[split]) for split, own in own_options.items()
        }
        count = max(1, len(read_lines(root / lists["train"])))
    elif not others:
        shared["held_out"], count = 0.2, max(1, round(0.8 * count))
        draft.notes.append("About a fifth of the images are held out, by their names.")
    draft.comment(
        "Name the classes here. A value that means unlabelled moves from `values` to `ignore`."
    )
    draft.datasets(shared, own_options, batch)

    short = int(np.median([min(own.size) for own in surveys.values()]))
    box = draft.config.model.test_cfg.box
    if short > box[1]:
        draft.notes.append(
            f"Images of about {short} pixels on their short side are scaled to {box[1]}."
        )
    draft.schedule(count, samples_to_see(count, 10, 1500, 10_000), batch)
    return draft


def _classes(root: Path, present: set[int], draft: Draft) -> dict[str, Any]:
    lists = [
        own for own in root.iterdir() if own.name.lower() in ("classes.txt", "class_names.txt")
    ]
    names = read_lines(lists[0]) if lists else []
    labelled = sorted(present - {IGNORED})
    if labelled and labelled[-1] >= 2 * len(present):  # grey levels that a person can tell apart
        values = sorted(present)
    else:
        values = [own[0] for own in default_values(present, None, len(names) or None, 0)]
    if not names and len(values) > MOST_UNNAMED:
        raise InputError(
            f"The labels hold {len(present)} different values. If they were resized or saved as "
            "JPEG, export them again without smoothing. Else name the classes in a classes.txt."
        )
    unlabelled = (
        "; 255 is unlabelled" if IGNORED in present - set(values) else "; no value is unlabelled"
    )
    draft.notes.append(
        f"Found images and masks. Taken as classes: {first_few(values, 20)}{unlabelled}."
    )
    classes = names or [f"class {index}" for index in range(len(values))]
    return dict(
        metainfo=dict(classes=classes), values=values, ignore=[IGNORED] * (IGNORED not in values)
    )
