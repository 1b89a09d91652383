"""Frames of a video file, by their place in it."""

import os
import zlib
from collections.abc import Iterator

import cv2
import numpy as np

from mmvitpose.errors import InputError

VIDEO_SUFFIXES = (".avi", ".mp4", ".mov", ".mkv", ".webm", ".m4v", ".mpg", ".mpeg", ".wmv")
_WALK = 64  # frames that are decoded sooner than sought past


def checksum(frame: np.ndarray) -> int:
    return zlib.crc32(frame[::4].tobytes())


def read_video(path: str) -> Iterator[np.ndarray]:
    """8-bit BGR frames (H, W, 3), turned as the file says."""
    capture = _open(path)
    ok, frame = capture.read()
    if not ok:
        raise InputError(f"{path} is damaged or not a video. Replace the file.")
    while ok:
        yield frame
        ok, frame = capture.read()


def _open(path: str) -> cv2.VideoCapture:
    # FFmpeg would take a relative name with a colon for a protocol.
    return cv2.VideoCapture(os.path.abspath(path), cv2.CAP_FFMPEG)


class FrameReader:
    """Stays in the video that it last read from, so that the next frame costs no seek."""

    _capture: cv2.VideoCapture

    def __init__(self) -> None:
        self._owner: tuple[int, str] | None = None
        self._next = 0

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
                if ok and checksum(frame) == expected:
                    self._next = place + 1
                    return frame
        raise InputError(f"{path} has changed since the run began. Start again.")

    def _rewind(self, path: str) -> None:
        if self._owner and self._owner[0] != os.getpid():
            _INHERITED.append(self._capture)
        self._capture, self._owner, self._next = _open(path), (os.getpid(), path), 0


# Closing a parent's decoder in a forked worker would wait for threads that are not there.
_INHERITED: list[cv2.VideoCapture] = []
