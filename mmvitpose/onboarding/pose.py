import os
from pathlib import Path
from typing import Any

import numpy as np

from mmvitpose.datasets import CocoDataset
from mmvitpose.datasets.exports import preparing
from mmvitpose.datasets.exports.formats import read_export
from mmvitpose.datasets.exports.labels import Export, Skeleton
from mmvitpose.datasets.exports.skeletons import (
    DEFAULT_SIGMA,
    pairs_from_names,
    skeletons_by_categories,
)
from mmvitpose.errors import InputError, first_few
from mmvitpose.onboarding.draft import Draft
from mmvitpose.onboarding.request import Request
from mmvitpose.onboarding.sizing import on_gpu, samples_to_see, shape_for


def draft_pose(request: Request, files: dict[str, list[Path]]) -> Draft:
    kind, export = read_export(request.source, files)
    categories, skeleton = _choose(export, request)
    preparing.keep_labelled(export, set(skeleton.names), categories)
    images = request.image_folder(export.pictures)
    preparing.refuse(preparing.with_images(export, str(images)))
    training = preparing.split_up(export, 0.2)[0]["train"]
    whole_frame = all(
        len(own.instances) == 1 and not own.instances[0].box for own in export.pictures
    )
    sizes = np.array(
        [
            own.size
            if whole_frame
            else np.ptp(preparing.box_of(each, own.size or (0, 0)).reshape(2, 2), axis=0)
            for own in training
            for each in own.instances
        ]
    )
    count = len(sizes)
    default = "vitpose_b_coco" if on_gpu() and count >= 20_000 else "vitpose_s_dinov2_coco"
    draft = Draft.on(request.model or default, "PoseEstimator")
    draft.notes.append(
        f"Found {kind} labels with {len(skeleton.names)} keypoints: {first_few(skeleton.names, 5)}."
    )
    if whole_frame:
        draft.notes.append(
            "There are no boxes and one instance to an image, so the model sees whole frames."
        )
    elif boxless := sum(not each.box for own in export.pictures for each in own.instances):
        draft.notes.append(f"{boxless:,} instances have no box, and get one around their points.")

    draft.comment(
        "Keypoints may be taken out or reordered. With `flip_pairs=None` nothing is mirrored; list "
        "the left-right pairs, or [] if there is none, to mirror in training and testing. `sigmas` "
        "set how strict AP is."
    )
    data = dict(type="KeypointExport", data_root=str(request.root), ann_file=request.file)
    shared: dict[str, Any] = dict(data, data_prefix=dict(img=os.path.relpath(images, request.root)))
    shared |= dict(categories=list(categories)) if request.category else {}
    shared |= dict(whole_frame=whole_frame, metainfo=_metainfo(skeleton, draft))
    splits: dict[str, Any] = {own: dict(split=own) for own in ("train", "val", "test")}
    splits["test"]["bbox_file"] = None
    batch = 8 if count < 500 else 32 if on_gpu() else 16
    draft.datasets(shared, splits, batch)
    for split in ("val", "test"):
        draft.assign(f"{split}_evaluator", [dict(type="CocoMetric"), dict(type="KeypointErrors")])
    best = dict(save_best="keypoints/mean_error", rule="less")  # AP soon reaches 1 on easy data
    draft.assign("default_hooks", dict(checkpoint=best))
    _size_model(draft, len(skeleton.names), np.median(sizes, 0), whole_frame)
    draft.schedule(count, samples_to_see(count, 20, 1800, 7000), batch)
    return draft


def _choose(export: Export, request: Request) -> tuple[tuple[str, ...], Skeleton]:
    groups = skeletons_by_categories(export)
    if not groups:
        raise InputError(
            f"{request.source} has no annotations with a labelled keypoint. Check that the labels "
            "were saved, and that the export includes points."
        )
    choices = first_few(
        [f"`{name}` ({len(own.names)} keypoints)" for key, own in groups.items() for name in key],
        20,
    )
    if request.category:
        for key, skeleton in groups.items():
            if request.category in key:
                return (request.category,), skeleton
        raise InputError(
            f"No keypoint is of the category `{request.category}`. There are {choices}."
        )
    if len(groups) > 1:
        raise InputError(
            f"The categories have different skeletons: {choices}. Choose one with `--category`."
        )
    return next(iter(groups.items()))


def _metainfo(skeleton: Skeleton, draft: Draft) -> dict[str, Any]:
    names, coco = skeleton.names, CocoDataset._load_metainfo()
    links = [link for link in skeleton.links if set(link) <= set(names)]
    pairs, by_names = skeleton.flip_pairs, pairs_from_names(names)
    if pairs and by_names and {*map(frozenset, pairs)} != {*map(frozenset, by_names)}:
        pairs = None
        draft.notes.append("The file's flip pairs contradict the names, so nothing is mirrored.")
    elif pairs := pairs or by_names:
        source = "file" if skeleton.flip_pairs else "names"
        draft.notes.append(
            f"Flip pairs, from the {source}: {first_few([' and '.join(own) for own in pairs])}."
        )
    else:
        draft.notes.append(
            "Left and right are not clear from the names, so nothing is mirrored. See `flip_pairs`."
        )
    known = {
        name: round(float(coco["sigmas"][index]), 3)
        for name, index in coco["keypoint_name2id"].items()
    }
    sigmas = [known[name] for name in names] if set(names) == known.keys() else DEFAULT_SIGMA
    draft.notes.append(
        "OKS sigmas: COCO's."
        if isinstance(sigmas, list)
        else f"OKS sigmas: assumed to be {sigmas}."
    )
    return dict(keypoints=names, skeleton=links, flip_pairs=pairs, sigmas=sigmas)


def _size_model(draft: Draft, keypoints: int, box: np.ndarray, whole_frame: bool) -> None:
    backbone = draft.config.model.backbone
    # A whole frame shows its subject smaller than a box does.
    area = np.prod(backbone.img_size) * (1 if not whole_frame else 3 if on_gpu() else 4 / 3)
    size = shape_for(box[0] / box[1], area, 2 * backbone.get("patch_size", 16))
    draft.comment(
        "`img_size` is the height and width that the model sees. A larger one is more precise."
    )
    draft.assign("model", dict(backbone=dict(img_size=size), head=dict(out_channels=keypoints)))
    draft.notes.append(
        f"Input: {size[1]}x{size[0]}, for a median box of {box[0]:.0f}x{box[1]:.0f}."
    )
    if whole_frame:
        draft.lines += [
            f"_base_.{own}_dataloader.dataset.pipeline[1].padding = 1"
            for own in ("train", "val", "test")
        ]
