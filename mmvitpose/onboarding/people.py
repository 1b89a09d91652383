from pathlib import Path

from mmvitpose.datasets import MarketDataset, PersonFolders
from mmvitpose.datasets.exports.labels import split_named
from mmvitpose.datasets.unlabelled import find_images
from mmvitpose.errors import InputError
from mmvitpose.onboarding.draft import Draft
from mmvitpose.onboarding.request import Request
from mmvitpose.onboarding.sizing import on_gpu, samples_to_see


def people_layout(root: Path) -> type | None:
    folders = {own.name.lower(): own for own in root.iterdir() if own.is_dir()}
    if "bounding_box_train" in folders:
        return MarketDataset
    top = folders.get("train", root)
    people = {
        parts[0]
        for path in find_images(str(top))
        if len(parts := Path(path).relative_to(top).parts) > 1
    }
    return PersonFolders if len([own for own in people if not split_named([own])]) >= 4 else None


def draft_people(request: Request, layout: type) -> Draft:
    training, validation = (layout(str(request.root), test_mode=own) for own in (False, True))
    count, people = len(training), training.metainfo["num_identities"]
    if people < 2:
        raise InputError(f"{request.root} has one person to train on. That takes two or more.")
    default = "reid_b_market" if on_gpu() and count >= 5000 else "reid_t_market"
    draft, batch = Draft.on(request.model or default, "ReID"), 4 * min(8, people)
    draft.notes.append(f"Found crops of people, in the layout of `{layout.__name__}`.")
    draft.comment("A batch holds four crops of each of its people.")
    test = dict(prefer="test") if layout is PersonFolders else {}
    draft.datasets(dict(type=layout.__name__, data_root=str(request.root)), dict(test=test), batch)
    if len(validation.metainfo["cameras"]) == 1:
        draft.notes.append("There is one camera, so matches under the same camera count.")
        for split in ("val", "test"):
            draft.assign(f"{split}_evaluator", dict(skip_same_camera=False))
    draft.comment(
        "Without this line, training also attends to the heatmaps of `model.pose.checkpoint`."
    )
    draft.assign("model", dict(cross_attention=None))
    draft.schedule(count, samples_to_see(count, 20, 5000, 50_000), batch)
    return draft
