import os
from pathlib import Path
from typing import Any

import numpy as np

from mmvitpose.datasets.coco_files import read_boxes
from mmvitpose.datasets.exports.images import locate
from mmvitpose.datasets.exports.labels import Picture, split_named
from mmvitpose.engine.loaders import build_dataset
from mmvitpose.errors import InputError, first_few
from mmvitpose.models.maskvd.canvas import Canvas, box_scale
from mmvitpose.onboarding.draft import Draft
from mmvitpose.onboarding.request import Request
from mmvitpose.onboarding.sizing import on_gpu, samples_to_see, shape_for


def _coco_split(request: Request, path: Path, split: str | None) -> dict[str, Any]:
    pictures = [
        Picture(own["file_name"], path, [], split=split) for own in read_boxes(str(path))["images"]
    ]
    folder = request.image_folder(pictures)
    if len(locate(pictures, str(folder))) == len(pictures):
        raise InputError(
            f"None of the images of {path}, such as {pictures[0].name}, is in {folder} or below. "
            "Export again with the images, or name their folder with `--images`."
        )
    folders = [own.path.removesuffix(own.name) for own in pictures if own.path]
    prefix = os.path.commonpath(
        [own if own.endswith(os.sep) else os.path.dirname(own) for own in folders]
    )
    return dict(
        ann_file=str(path.relative_to(request.root)),
        data_prefix=dict(img=os.path.relpath(prefix, request.root)),
    )


def _coco_splits(request: Request, files: list[Path]) -> dict[str, dict[str, Any]]:
    named = {split_named(own.relative_to(request.root).parts): own for own in files}
    if len(files) == 1:
        return dict.fromkeys(("train", "val", "test"), _coco_split(request, files[0], None))
    if len(named) < len(files) or "train" not in named or None in named:
        raise InputError(
            f"Cannot tell the splits of {first_few(files)}. Name one, or call them train and val."
        )
    own = {split: _coco_split(request, path, split) for split, path in named.items()}
    return dict(
        train=own["train"], val=own.get("val") or own["test"], test=own.get("test") or own["val"]
    )


def draft_boxes(request: Request, coco_files: list[Path]) -> Draft:
    draft = Draft.on(request.model or "maskvd_t_mot", "MaskVD")
    shared: dict[str, Any] = dict(
        type="CocoFrames" if coco_files else "MOTSequences", data_root=str(request.root)
    )
    if draft.config.train_dataloader.dataset.keys() - {"type", "data_root", "part", "pipeline"}:
        shared |= dict(_delete_=True, pipeline=[dict(type="LoadFrame"), dict(type="PackFrame")])
    splits = (
        _coco_splits(request, coco_files)
        if coco_files
        else {own: {} for own in ("train", "val", "test")}
    )
    data = build_dataset(
        dict(type=shared["type"], data_root=shared["data_root"], **splits["train"])
    )
    videos, count, classes = len(data.videos()), len(data), data.metainfo["classes"]
    draft.notes.append(f"Found {'COCO' if coco_files else 'MOT'} boxes of {first_few(classes, 5)}.")
    shared["metainfo"] = dict(classes=classes)
    is_one = splits["train"] == splits["val"]
    if is_one and videos == 1:
        draft.notes.append("The video's last fifth is held out.")
        splits = {
            split: dict(own, part=(0, 0.8) if split == "train" else (0.8, 1))
            for split, own in splits.items()
        }
    else:
        shared |= dict(part=(0, 1), held_out=0.2 * is_one)
    splits |= {own: dict(splits[own], test_mode=True) for own in ("val", "test")}
    count, batch = max(1, round(count * (0.8 if is_one else 1))), 4 if on_gpu() else 1
    draft.lines.append("")
    draft.datasets(shared, splits, batch)
    _size_model(draft, list(data.box_batches()), is_video=videos < len(data))
    draft.schedule(count, samples_to_see(count, 4, 1500, 3000), batch)
    return draft


def _size_model(
    draft: Draft, batches: list[tuple[tuple[int, int], np.ndarray]], is_video: bool
) -> None:
    base = draft.config.model
    aspect = float(np.median([shape[1] / shape[0] for shape, _ in batches]))
    canvas = Canvas(shape_for(aspect, np.prod(base.backbone.img_size), 32))
    boxes = np.concatenate([own * box_scale(shape, canvas.fitted(shape)) for shape, own in batches])
    widths, heights = (boxes[:, 2:] - boxes[:, :2]).T
    ratios = sorted(
        {round(float(own), 1) or 0.1 for own in np.percentile(heights / widths, [10, 50, 90])}
    )
    low, high = np.percentile(np.sqrt(widths * heights), [10, 90])
    strides = base.neck.strides
    # The levels' anchors reach from the small boxes up, unless the large ones would be missed.
    scale = round(float(max(2, low / strides[0], high / strides[-1] / 1.3)), 1)
    model: dict[str, Any] = dict(
        backbone=dict(img_size=canvas.size), rcnn=dict(anchor_scale=scale, anchor_ratios=ratios)
    )
    if base.canvas.keys() & {"short_side", "stretch"}:
        model["canvas"] = dict(short_side=None, stretch=None)
    draft.comment("The canvas follows the frames' shape, and the anchors the boxes'.")
    draft.assign("model", model | ({} if is_video else dict(period=1)))
    draft.notes.append(
        f"Canvas: {canvas.size[1]}x{canvas.size[0]}, with boxes of {low:.0f} to {high:.0f} pixels."
    )
