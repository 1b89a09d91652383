"""Result files that grow frame by frame, and are whole after each. See docs/predict.md."""

import csv
import io
import json
from collections.abc import Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from pycocotools import mask as rle

from mmvitpose.errors import InputError
from mmvitpose.evaluation.oks import pose_scores
from mmvitpose.files import GrowingFile
from mmvitpose.inference.inputs import RESULTS
from mmvitpose.inference.prediction import Prediction

_MIN_COUNTED_SCORE = 0.2  # of the keypoints that make a pose's score, as in COCO's metric


class Format:
    """Writes in `folder`, for the model that `facts` describe."""

    path: str  # below the folder

    def __init__(self, folder: Path, facts: Mapping[str, Any]) -> None:
        self.facts, self.folder = facts, folder
        self.file: GrowingFile | None = None

    def start(self) -> None:
        self.file = GrowingFile(self.folder / self.path)

    def write(self, found: Prediction, name: str, files: Mapping[str, str]) -> None:
        """`name` is the input's own among the outputs, and `files` are its pictures."""
        raise NotImplementedError

    def add(self, text: str, ending: str = "") -> None:
        assert self.file
        self.file.add(text, ending)

    def close(self) -> None:
        if self.file:
            self.file.close()


class JsonLines(Format):
    path = RESULTS

    def write(self, found: Prediction, name: str, files: Mapping[str, str]) -> None:
        entry: dict[str, Any] = dict(source=found.source)
        if found.error:
            entry["error"] = found.error
        else:
            if found.frame is not None:
                entry.update(frame=found.frame, time=round(found.time or 0, 4))
            entry.update(width=found.image.shape[1], height=found.image.shape[0], **files)
            if found.boxes is not None:
                entry["instances"] = instances(found)
            if found.segments is not None:
                entry["pixels"] = pixel_counts(found, self.facts["classes"])
        self.add(json.dumps(entry | found.extra) + "\n")


class CocoResults(Format):
    path = "predictions.coco.json"

    def start(self) -> None:
        super().start()
        self.add("[", "]\n")
        self._separator = "\n"

    def write(self, found: Prediction, name: str, files: Mapping[str, str]) -> None:
        if found.error:
            return
        image = dict(image_id=found.extra["image_id"], file_name=found.source)
        image |= {} if found.frame is None else dict(frame=found.frame)
        entries = self._segments(found) if found.boxes is None else self._boxes(found)
        if lines := [json.dumps(image | own) for own in entries]:
            self.add(self._separator + ",\n".join(lines), "\n]\n")
            self._separator = ",\n"

    def _boxes(self, found: Prediction) -> Iterator[dict[str, Any]]:
        scores = found.scores
        if found.keypoints is not None:
            scores = pose_scores(scores, found.keypoint_scores, _MIN_COUNTED_SCORE)
        for own, score in zip(instances(found), _rounded(scores, 5), strict=True):
            left, top, right, bottom = own.pop("box")
            box = [left, top, round(right - left, 3), round(bottom - top, 3)]
            own |= dict(
                category_id=self.facts["categories"][own.pop("label")], bbox=box, score=score
            )
            yield own | ({"keypoints": [*chain(*own["keypoints"])]} if "keypoints" in own else {})

    def _segments(self, found: Prediction) -> Iterator[dict[str, Any]]:
        for index in np.unique(found.segments).tolist() if found.segments is not None else ():
            mask = rle.encode(np.asfortranarray(found.segments == index))
            mask["counts"] = mask["counts"].decode()
            yield dict(category_id=index + 1, segmentation=mask, score=1.0)


class Table(Format):
    path = "predictions.csv"

    def start(self) -> None:
        super().start()
        facts, columns = self.facts, ["class", "pixels"]
        if "categories" in facts:
            columns = ["track_id", "label", "score", "left", "top", "right", "bottom"]
            columns += [
                f"{n}_{part}" for n in facts.get("keypoints", ()) for part in ("x", "y", "score")
            ]
            columns += [f"embedding_{index}" for index in range(facts.get("embedding_width", 0))]
        self.add("\ufeff")  # by which a spreadsheet knows UTF-8
        self._add_rows([["source", "frame", "time", *columns]])

    def write(self, found: Prediction, name: str, files: Mapping[str, str]) -> None:
        rows: list[Any] = []
        if found.segments is not None:
            rows += pixel_counts(found, self.facts["classes"]).items()
        for own in instances(found) if found.boxes is not None and not found.error else ():
            points = [value for point in own.get("keypoints", ()) for value in point]
            first = [own.get("track_id"), own["label"], own["score"], *own["box"]]
            rows.append([*first, *points, *own.get("embedding", ())])
        second = None if found.time is None else round(found.time, 4)
        self._add_rows([[found.source, found.frame, second, *row] for row in rows])

    def _add_rows(self, rows: list[list[Any]]) -> None:
        text = io.StringIO()
        csv.writer(text).writerows([list(map(_as_text, row)) for row in rows])
        self.add(text.getvalue())


class MotTables(Format):
    path = "mot"

    def start(self) -> None:
        """Each video has its own."""

    def write(self, found: Prediction, name: str, files: Mapping[str, str]) -> None:
        if found.error or found.frame is None:
            return
        if found.starts_anew:
            self.close()
            self.file = GrowingFile(self.folder / self.path / f"{name}.txt")
        # Frames and pixels count from 1.
        boxes = np.hstack([found.boxes[:, :2] + 1, found.boxes[:, 2:] - found.boxes[:, :2]])
        rows = zip(found.track_ids, _rounded(boxes, 2), _rounded(found.scores, 5), strict=True)
        cells = ([found.frame + 1, number, *box, score, -1, -1, -1] for number, box, score in rows)
        self.add("".join(",".join(map(str, own)) + "\n" for own in cells))


FORMATS: dict[str, type[Format]] = dict(jsonl=JsonLines, coco=CocoResults, csv=Table, mot=MotTables)


def check_mot(facts: Mapping[str, Any], has_video: bool) -> None:
    if not (has_video and "categories" in facts):
        raise InputError(
            "MOT's format holds boxes that were tracked through a video. It needs a model with "
            "boxes, and a video or a folder of frames with `--fps`."
        )


def instances(found: Prediction) -> list[dict[str, Any]]:
    columns = dict(box=_rounded(found.boxes, 3), score=_rounded(found.scores, 5))
    columns["label"] = found.labels.tolist()
    if found.track_ids is not None:
        columns["track_id"] = found.track_ids.tolist()
    if found.keypoints is not None:
        parts = found.keypoints.astype(float).round(3), found.keypoint_scores.astype(float).round(5)
        columns["keypoints"] = np.concatenate([parts[0], parts[1][..., None]], 2).tolist()
    if found.embeddings is not None:
        columns["embedding"] = _rounded(found.embeddings, 6)
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def pixel_counts(found: Prediction, classes: list[str]) -> dict[str, int]:
    counts = np.bincount(found.segments.ravel(), minlength=len(classes)).tolist()
    return {name: count for name, count in zip(classes, counts, strict=True) if count}


def _rounded(values: np.ndarray, digits: int) -> list:
    return values.astype(float).round(digits).tolist()


def _as_text(cell: Any) -> Any:
    """A spreadsheet would run a name that starts like a formula."""
    is_formula = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if is_formula else cell
