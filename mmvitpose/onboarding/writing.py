"""Recognise a user's labels, and write the config that trains on them."""

import tempfile
from dataclasses import replace
from pathlib import Path

from mmengine.registry import DefaultScope

from mmvitpose.config import read_config, resolve_config
from mmvitpose.datasets.exports.formats import COCO_BOXES, READERS, label_files
from mmvitpose.datasets.videos.mot import mot_labels
from mmvitpose.engine.loaders import build_dataset
from mmvitpose.engine.summary import data_summary
from mmvitpose.errors import InputError
from mmvitpose.onboarding.boxes import draft_boxes
from mmvitpose.onboarding.draft import Draft
from mmvitpose.onboarding.people import draft_people, people_layout
from mmvitpose.onboarding.pose import draft_pose
from mmvitpose.onboarding.request import Request
from mmvitpose.onboarding.segments import draft_segments, mask_folders


def _draft(request: Request) -> Draft:
    if request.source.name == "config.yaml" and (request.root / "labeled-data").is_dir():
        request = replace(request, source=request.root)  # a DeepLabCut project's
    source, files = request.source, label_files(request.source)
    if files.keys() & READERS:
        return draft_pose(request, files)
    if request.category:
        raise InputError("`--category` chooses among skeletons, and these labels have none.")
    if source.is_dir() and (folders := mask_folders(source)):
        return draft_segments(request, folders)
    if COCO_BOXES in files:
        return draft_boxes(request, files[COCO_BOXES])
    if source.name.lower() == "gt.txt":
        request = Request(source := source.parents[1], request.model)
    if source.is_dir() and mot_labels(source):
        return draft_boxes(request, [])
    if files:  # with images, but no annotation
        return draft_pose(request, files)
    if source.suffix == ".h5" or any(source.rglob("CollectedData*.h5")):
        raise InputError(
            f"DeepLabCut's labels in {source} are HDF5. Save them as CSV too, in DeepLabCut."
        )
    if source.is_dir() and (layout := people_layout(source)):
        return draft_people(request, layout)
    unzip = " Unpack the archive first." * (source.suffix.lower() == ".zip")
    raise InputError(
        f"Found no labels that can be used in {source}.{unzip} "
        f"Known are keypoints from {', '.join(READERS)} "
        "(YOLO's with their data.yaml, DeepLabCut's as CSV); folders `images` and `masks`; a "
        "folder of crops for each person; and COCO or MOT boxes, but not YOLO's."
    )


def new_config(request: Request) -> tuple[str, list[str]]:
    """The config's text, and what was found and assumed. Its datasets are known to load."""
    with DefaultScope.overwrite_default_scope("mmvitpose"), tempfile.TemporaryDirectory() as folder:
        draft = _draft(request)
        (path := Path(folder, "draft.py")).write_text(draft.text(), "utf-8")
        config = resolve_config(read_config(path))
        sets = [build_dataset(config[f"{own}_dataloader"].dataset) for own in ("train", "val")]
    found = [
        f"{title}: {data_summary(own)}."
        for title, own in zip(("Training", "Validation"), sets, strict=True)
    ]
    return draft.text(), [draft.notes[0], *found, *draft.notes[1:]]
