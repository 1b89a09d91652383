"""Tell which tool wrote a file, and read all the files of one export."""

import re
from collections import defaultdict
from pathlib import Path
from typing import Any

import yaml

from mmvitpose.datasets.coco_files import read_json
from mmvitpose.datasets.exports.coco import read_coco
from mmvitpose.datasets.exports.cvat import read_cvat
from mmvitpose.datasets.exports.deeplabcut import read_deeplabcut, read_table
from mmvitpose.datasets.exports.label_studio import read_label_studio
from mmvitpose.datasets.exports.labelme import read_labelme
from mmvitpose.datasets.exports.labels import Export, reading, split_named
from mmvitpose.datasets.exports.yolo import read_yolo
from mmvitpose.datasets.unlabelled import find_files
from mmvitpose.errors import InputError, first_few
from mmvitpose.limits import check_label_size

READERS = {
    "COCO": read_coco,
    "YOLO": read_yolo,
    "DeepLabCut": read_deeplabcut,
    "CVAT": read_cvat,
    "LabelMe": read_labelme,
    "Label Studio": read_label_studio,
}
COCO_BOXES = "COCO boxes"
_SUFFIXES = (".json", ".yaml", ".yml", ".csv", ".tsv", ".xml")


def _json_format(content: Any) -> str | None:
    if isinstance(content, list):
        first = content[0] if content and isinstance(content[0], dict) else {}
        return (
            "Label Studio" if first.keys() & {"annotations", "completions", "annotator"} else None
        )
    if not isinstance(content, dict):
        return None
    if "shapes" in content and "imagePath" in content:
        return "LabelMe"
    if not isinstance(content.get("images"), list):
        return None
    labels = [own for own in content.get("annotations") or [] if isinstance(own, dict)]
    if any(own.get("keypoints") for own in labels):
        return "COCO"
    return COCO_BOXES if any("bbox" in own for own in labels) else None if labels else "empty"


def format_of(path: Path) -> str | None:
    check_label_size(path)
    suffix = path.suffix.lower()
    with reading(path, "labels"):
        if suffix == ".json" and path.stat().st_size:
            return _json_format(read_json(str(path)))
        if suffix in (".csv", ".tsv"):
            with path.open("rb") as file:  # so that other tables need not be UTF-8
                is_theirs = b"bodyparts" in file.read(2**20).lower().replace(b"\0", b"")
            if is_theirs and read_table(path):
                return "DeepLabCut"
            if path.name.startswith("CollectedData"):
                raise InputError(f"{path} has no row that starts with `bodyparts`. Restore that.")
            return None
        if suffix == ".xml":
            with path.open("rb") as file:
                return "CVAT" if b"<annotations" in file.read(4096).replace(b"\0", b"") else None
        return "YOLO" if suffix in (".yaml", ".yml") and b"kpt_shape" in path.read_bytes() else None


def label_files(source: Path) -> dict[str, list[Path]]:
    """The label files at or under `source`, by format."""
    if not source.exists():
        raise InputError(f"{source} does not exist.")
    paths = [source] if source.is_file() else list(map(Path, find_files(str(source), _SUFFIXES)))
    # A DeepLabCut project also holds predictions, and copies of its labels.
    own = [path for path in paths if path.name.startswith("CollectedData")]
    own = [path for path in own if "training-datasets" not in path.parts[len(source.parts) :]]
    found = defaultdict(list)
    for path in own or paths:
        if kind := format_of(path):
            found[kind].append(path)
    return dict(found)


def read_export(source: Path, files: dict[str, list[Path]] | None = None) -> tuple[str, Export]:
    """The format's name, and the keypoints in a file or folder."""
    files = label_files(source) if files is None else files
    kinds = [kind for kind in files if kind in READERS]
    if len(kinds) > 1 or len(files.get("YOLO", ())) > 1:
        examples = [
            f"{path} ({kind})" for kind in kinds for path in files[kind][: 1 + (kind == "YOLO")]
        ]
        raise InputError(
            f"{source} holds several exports: {first_few(examples)}. Name one file or folder."
        )
    if not kinds and files.get("empty"):
        raise InputError(
            f"{files['empty'][0]} lists images, but has no annotations. Save and export them."
        )
    if not kinds:
        raise InputError(f"{source} holds no keypoints in a known format: {', '.join(READERS)}.")
    export, kind = Export(), kinds[0]
    for path in files[kind]:
        known = len(export.pictures)
        with reading(path, kind):
            try:
                READERS[kind](path, export)
            except yaml.YAMLError as error:
                raise ValueError(re.sub(r"\s+", " ", str(error))) from error
        for picture in export.pictures[known:]:
            parts = picture.source.relative_to(source if source.is_dir() else source.parent).parts
            # In these formats, the other names are a video's or an image's.
            named = {"DeepLabCut": (), "LabelMe": parts[:-1], "YOLO": parts[:-1]}.get(kind, parts)
            picture.split = picture.split or split_named(named)
    return kind, export
