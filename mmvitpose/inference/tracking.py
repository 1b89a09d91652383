"""Keep each box's identity from frame to frame, by its motion and, if known, its look.

mmdet's Kalman filter serves. Its trackers do not: ByteTrack ignores looks and keeps every box of a
track, and the SORT family runs an embedding model of its own.
"""

from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np
from mmdet.evaluation.functional.bbox_overlaps import bbox_overlaps
from mmdet.models.task_modules.tracking import KalmanFilter
from scipy.optimize import linear_sum_assignment

from mmvitpose.inference.prediction import Prediction

WEAK_SHARE = 0.4  # a box with this share of the least score may continue a track, but starts none
MOTION_SECONDS = 2.0  # for which a lost track is looked for where it was heading
LOOK_SECONDS = 4.0  # and anywhere within reach, by its look
_MIN_OVERLAP, _MIN_WEAK_OVERLAP = 0.01, 0.4
_REACH = 1.0  # in its own heights a second
_LOOK_WEIGHT = 1.5  # in a match's cost, beside the overlap's 1
_MOST_UNLIKE = 0.8  # for a match without any overlap
_WORST_UNLIKE = 1.5
_CLEAR = 0.15  # of a box that others may cover, for its look to be learned
_NEW_COST = 0.8  # of a match with a track that is not yet firm
_FIRM = 3  # sightings, before which one miss ends a track


@dataclass
class Track:
    number: int
    label: str
    mean: np.ndarray  # centre, aspect and height, and their speeds
    covariance: np.ndarray
    last: np.ndarray  # the box in which it was last seen
    seen_at: float
    look: Any  # its mean embedding, if there are any
    sightings: int = 1


class Likeness:
    """What distances between embeddings mean here: 0 for one person, and 1 for two.

    That differs by model and by scene, so it is learned from the video as it plays.
    """

    def __init__(self) -> None:
        self._means, self._counts = np.zeros(2), np.zeros(2)  # between two people, and for one

    def learn(self, distances: np.ndarray) -> None:
        """From (N, N), between N people's tracks and their boxes in the same order."""
        is_same = np.eye(len(distances), dtype=bool)
        for kind, values in enumerate((distances[~is_same], distances[is_same])):
            if len(values):
                self._counts[kind] = min(self._counts[kind], 1000) + len(values)
                self._means[kind] += (values - self._means[kind]).sum() / self._counts[kind]

    def unlikeness(self, distances: np.ndarray) -> np.ndarray:
        if not self._counts[1]:
            return np.ones_like(distances)
        different, same = self._means
        # Until two people have been seen together, they are taken to be twice as far apart.
        gap = different - same if self._counts[0] else same
        return ((distances - same) / max(gap, same / 4, 1e-6)).clip(0, _WORST_UNLIKE)


class Tracker:
    """For one video. Its memory holds the tracks of the last seconds, and no history."""

    def __init__(self, min_score: float) -> None:
        self.min_score = min_score
        self._tracks: list[Track] = []
        self._filter, self._numbers, self._likeness = KalmanFilter(), count(1), Likeness()
        self._previous = 0.0

    def __call__(self, frame: Prediction) -> None:
        """Set the frame's `track_ids`, and drop the weak boxes that continue no track."""
        now = frame.time or 0.0
        self._move_on(now, LOOK_SECONDS if frame.embeddings is not None else MOTION_SECONDS)
        is_strong, tracks = frame.scores >= self.min_score, list(self._tracks)
        owners = self._match(frame, is_strong, now) if tracks and len(frame.boxes) else {}
        overlaps = bbox_overlaps(frame.boxes, frame.boxes, "iof")
        is_clear = is_strong & (overlaps.sum(1) - overlaps.diagonal() < _CLEAR)
        if frame.embeddings is not None and (clear := [own for own in owners if is_clear[own]]):
            looks = np.stack([owners[own].look for own in clear])
            self._likeness.learn(_distances(looks, frame.embeddings[clear]))

        frame.track_ids = np.zeros(len(frame.boxes), np.int64)
        for index, box in enumerate(frame.boxes):
            look = None if frame.embeddings is None else frame.embeddings[index]
            if track := owners.get(index):
                self._update(track, box, look if is_clear[index] else None, now)
            elif is_strong[index]:
                mean, spread = self._filter.initiate(_measured(box))
                track = Track(
                    next(self._numbers), frame.labels[index], mean, spread, box, now, look
                )
                self._tracks.append(track)
            frame.track_ids[index] = track.number if track else 0
        frame.keep(frame.track_ids > 0)
        self._previous = now

    def _move_on(self, now: float, patience: float) -> None:
        self._tracks = [
            own
            for own in self._tracks
            if own.seen_at == self._previous
            or (own.sightings >= _FIRM and now - own.seen_at <= patience)
        ]
        for track in self._tracks:
            if track.seen_at != self._previous:
                track.mean[6:] = 0  # a box that shrank as it was covered must not shrink on
            track.mean, track.covariance = self._filter.predict(track.mean, track.covariance)

    def _match(self, frame: Prediction, is_strong: np.ndarray, now: float) -> dict[int, Track]:
        """The track that each box continues. Strong boxes choose first."""
        tracks = self._tracks
        overlaps = bbox_overlaps(np.stack([_corners(own.mean) for own in tracks]), frame.boxes)
        away = np.array([[now - own.seen_at] for own in tracks])
        is_current = np.array([[own.seen_at == self._previous] for own in tracks])
        is_alike = np.array([[own.label] for own in tracks]) == frame.labels
        # A new track is often a second box on someone, and must not take over from the first.
        costs = 1 - overlaps + [[_NEW_COST * (own.sightings < _FIRM)] for own in tracks]
        worst = 1 + _NEW_COST
        allowed = (overlaps > _MIN_OVERLAP) & (is_current | (away <= MOTION_SECONDS))
        if frame.embeddings is not None:
            looks = np.stack([own.look for own in tracks])
            unlike = self._likeness.unlikeness(_distances(looks, frame.embeddings))
            last, here = (
                _measured(np.stack([own.last for own in tracks]).T).T,
                _measured(frame.boxes.T).T,
            )
            apart = np.linalg.norm(last[:, None, :2] - here[:, :2], axis=2) / last[:, 3:]
            allowed |= (unlike < _MOST_UNLIKE) & (apart < _REACH * away + 0.5)
            costs, worst = costs + _LOOK_WEIGHT * unlike, worst + _LOOK_WEIGHT * _WORST_UNLIKE
        owners = _assign(costs, allowed & is_alike & is_strong, worst)
        is_free = ~np.isin(np.arange(len(tracks)), list(owners.values()))[:, None]
        weak = (overlaps > _MIN_WEAK_OVERLAP) & is_free & is_current & is_alike & ~is_strong
        return {box: tracks[row] for box, row in (owners | _assign(1 - overlaps, weak, 1)).items()}

    def _update(self, track: Track, box: np.ndarray, look: np.ndarray | None, now: float) -> None:
        if bbox_overlaps(_corners(track.mean)[None], box[None]) > 0:
            state = self._filter.update(track.mean, track.covariance, _measured(box))
        else:  # found by its look, so its motion was misjudged
            state = self._filter.initiate(_measured(box))
        track.mean, track.covariance = state
        track.last, track.seen_at, track.sightings = box, now, track.sightings + 1
        if look is not None:
            mixed = track.look + (look - track.look) / min(track.sightings, 10)
            track.look = mixed / np.linalg.norm(mixed)


def _assign(costs: np.ndarray, allowed: np.ndarray, worst: float) -> dict[int, int]:
    """The row for each column that gets one. One good pair beats two that are barely allowed."""
    rows, columns = linear_sum_assignment(np.where(allowed, costs - worst, 0))
    return {int(c): int(r) for r, c in zip(rows, columns, strict=True) if allowed[r, c]}


def _distances(looks: np.ndarray, embeddings: np.ndarray) -> np.ndarray:
    return np.sqrt((2 - 2 * looks @ embeddings.T).clip(min=0))


def _measured(box: np.ndarray) -> np.ndarray:
    """Centre, aspect and height, as the filter has them."""
    left, top, right, bottom = box.astype(float)
    height = np.maximum(bottom - top, 1e-3)
    return np.array([(left + right) / 2, (top + bottom) / 2, (right - left) / height, height])


def _corners(state: np.ndarray) -> np.ndarray:
    x, y, aspect, height = state[:4]
    return np.array([x, y, x, y]) + np.array([-aspect, -1, aspect, 1]) * height / 2
