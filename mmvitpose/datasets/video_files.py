"""Frames of a video file, by their place in it."""

import math
import os
import zlib
from collections.abc import Iterator
from typing import Any, NamedTuple

import av
import cv2
import numpy as np

from mmvitpose.errors import InputError
from mmvitpose.limits import check_image_size

VIDEO_SUFFIXES = (
    *(".avi", ".mp4", ".mov", ".mkv", ".webm", ".m4v", ".mpg", ".mpeg", ".wmv"),
    *(".3gp", ".flv", ".m2ts", ".mts", ".ogv", ".ts", ".h264", ".h265", ".hevc"),
)
_WALK = 64  # frames that are decoded sooner than sought past


def checksum(frame: np.ndarray) -> int:
    return zlib.crc32(frame[::4].tobytes())


def read_video(path: str) -> Iterator[np.ndarray]:
    """8-bit BGR frames (H, W, 3), turned as the file says."""
    return (frame for frame, _ in read_timed_video(path))


def read_timed_video(path: str) -> Iterator[tuple[np.ndarray, float]]:
    """Each frame with its second. One that breaks off is an error after its last good frame."""
    facts, capture, second, first = probe(path), _open(path), -math.inf, None
    while (frame := capture.read()[1]) is not None:
        stated = capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
        first = stated if first is None else first
        second = stated - first if stated - first > second else second + 1 / facts.rate
        yield facts.upright(frame), second
    if second < 0:
        raise _not_a_video(path)
    # OpenCV cannot tell an error from the end. A last frame may also be shown for long.
    if second < facts.seconds - 3 / facts.rate and _is_broken(path, second, facts):
        raise InputError(
            f"{path} is damaged or cut off after {second:.1f} of its {facts.seconds:.1f} seconds."
        )


class VideoFacts(NamedTuple):
    """What a file's header says. Its length may be 0, for unknown."""

    rate: float
    seconds: float
    matrix: tuple[int, ...]  # a, b, c and d, which show the pixel (x, y) at (ax + cy, bx + dy)

    def upright(self, frame: np.ndarray) -> np.ndarray:
        a, b, c, d = self.matrix
        if abs(b) > abs(a):
            frame, a, d = cv2.transpose(frame), c, b
        if a < 0 or d < 0:
            frame = cv2.flip(frame, -1 if a < 0 and d < 0 else int(a < 0))
        return frame


def probe(path: str) -> VideoFacts:
    try:
        with av.open(os.path.abspath(path)) as file:
            stream: Any = file.streams.video[0]
            rate = float(stream.average_rate or stream.guessed_rate or 25)
            own = (stream.duration or 0) * stream.time_base or (file.duration or 0) / av.time_base
            check_image_size(path, stream.width, stream.height)
            shown: Any = next(file.decode(stream)).side_data.get("DISPLAYMATRIX")
            a, b, _, c, d = np.frombuffer(bytes(shown), np.int32)[:5] if shown else (1, 0, 0, 0, 1)
            return VideoFacts(rate, max(float(own), stream.frames / rate), (a, b, c, d))
    except (av.FFmpegError, AttributeError, IndexError, StopIteration) as error:
        raise _not_a_video(path) from error


def _is_broken(path: str, reached: float, facts: VideoFacts) -> bool:
    """Whether frames lie beyond those decoded, or no stream lasts as long as the header says."""
    last_frame, end = 0.0, 0.0
    try:
        with av.open(os.path.abspath(path)) as file:
            video, stored = file.streams.video[0], 0
            packet: Any
            for packet in file.demux():
                if (tick := packet.dts if packet.pts is None else packet.pts) is None:
                    continue
                second = float((tick - (packet.stream.start_time or 0)) * packet.time_base)
                end = max(end, second + float((packet.duration or 0) * packet.time_base))
                if packet.stream is video:
                    stored += 1
                    last_frame = last_frame if packet.is_discard else max(last_frame, second)
            is_whole = stored == video.frames or end > facts.seconds - 3 / facts.rate
    except av.FFmpegError:
        return True
    return last_frame > reached + 3 / facts.rate or not is_whole


def _not_a_video(path: str) -> InputError:
    return InputError(f"{path} is damaged or not a video. Replace the file.")


def _open(path: str) -> cv2.VideoCapture:
    # FFmpeg would take a relative name with a colon for a protocol.
    capture = cv2.VideoCapture(os.path.abspath(path), cv2.CAP_FFMPEG)
    capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 0)  # it takes a mirror image for a turn
    return capture


class FrameReader:
    """Stays in the video that it last read from, so that the next frame costs no seek."""

    _capture: cv2.VideoCapture

    def __init__(self) -> None:
        self._owner: tuple[int, str] | None = None
        self._next = 0
        self._facts: dict[str, VideoFacts] = {}

    def __reduce__(self) -> tuple[type, tuple]:
        return type(self), ()  # an open file cannot be sent to a worker

    def read(self, path: str, place: int, expected: int) -> np.ndarray:
        """Seeking goes by time and can miss, so the frame is known by its `expected` checksum."""
        if self._owner != (os.getpid(), path):
            self._rewind(path)
        for slack in (0, 16, 256, 4096, place + 1):
            start = max(0, place - slack)
            if slack and not start:
                self._rewind(path)
            elif slack or not 0 <= place - self._next <= _WALK:
                self._capture.set(cv2.CAP_PROP_POS_FRAMES, start)
                self._next = start
            for _ in range(start - self._next):
                self._capture.grab()
            for _ in range(place + slack + 1 - start):
                ok, frame = self._capture.read()
                if ok and checksum(frame := self._facts[path].upright(frame)) == expected:
                    self._next = place + 1
                    return frame
        raise InputError(f"{path} has changed since the run began. Start again.")

    def _rewind(self, path: str) -> None:
        if self._owner and self._owner[0] != os.getpid():
            _INHERITED.append(self._capture)
        self._capture, self._owner, self._next = _open(path), (os.getpid(), path), 0
        if path not in self._facts:  # shuffled training changes video at almost every frame
            self._facts[path] = probe(path)


# Closing a parent's decoder in a forked worker would wait for threads that are not there.
_INHERITED: list[cv2.VideoCapture] = []
