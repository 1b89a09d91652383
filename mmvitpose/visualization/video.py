"""H.264 in MP4, which every browser plays."""

from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np

from mmvitpose.errors import InputError
from mmvitpose.visualization.images import save_image

_TICKS = 90_000  # in a second
_BT_601 = 6  # FFmpeg's number for the colour matrix that it converts with


class VideoFile:
    """Takes BGR pictures, at the size of the first. If killed, all but the last seconds play."""

    _stream: Any

    def __init__(self, path: Path, rate: float, quality: int = 23) -> None:
        self.path, self.rate = path, rate
        self.quality = quality  # x264's scale, on which 0 loses nothing
        self._file: Any = None
        self.count, self._tick = 0, -1

    def add(self, picture: Any, second: float | None = None) -> None:
        with self._explaining():
            if self._file is None:
                self._open(*picture.shape[:2])
            if picture.shape[1::-1] != self._size:
                picture = cv2.resize(picture, self._size)
            more = (side % 2 for side in picture.shape[:2])  # the codec takes even sides
            picture = cv2.copyMakeBorder(
                picture, 0, next(more), 0, next(more), cv2.BORDER_REPLICATE
            )
            frame = av.VideoFrame.from_ndarray(picture, "bgr24")
            second = self.count / self.rate if second is None else second
            self.count, self._tick = self.count + 1, max(self._tick + 1, round(second * _TICKS))
            frame.pts, frame.time_base = self._tick, Fraction(1, _TICKS)
            self._file.mux(self._stream.encode(frame))

    def _open(self, height: int, width: int) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.path.unlink(missing_ok=True)  # it may be a link to an input
        options = dict(movflags="hybrid_fragmented", frag_duration="1000000", flush_packets="1")
        self._file = av.open(str(self.path.absolute()), "w", "mp4", container_options=options)
        rate = Fraction(self.rate).limit_denominator(1001)
        settings = dict(preset="superfast", tune="zerolatency", crf=str(self.quality))
        stream = self._stream = self._file.add_stream("libx264", rate, settings)
        self._size, stream.width, stream.height = (
            (width, height),
            width + width % 2,
            height + height % 2,
        )
        stream.codec_context.time_base, stream.codec_context.colorspace = (
            Fraction(1, _TICKS),
            _BT_601,
        )

    def close(self) -> None:
        file, self._file = self._file, None
        if file is not None:
            with self._explaining(), file:
                file.mux(self._stream.encode())

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except (av.FFmpegError, OSError) as error:
            raise InputError(f"Cannot write {self.path}: {error.strerror}.") from error


class Reel:
    """Saves pictures as `stem`.mp4. One alone becomes a JPEG."""

    def __init__(self, stem: Path, rate: float) -> None:
        self.stem, self._video = stem, VideoFile(Path(f"{stem}.mp4"), rate)
        self._first: np.ndarray | None = None

    def add(self, picture: np.ndarray) -> None:
        if self._first is None:
            self._first = picture
            return
        if not self._video.count:
            self._video.add(self._first)
        self._video.add(picture)

    def close(self) -> None:
        self._video.close()
        if self._first is not None and not self._video.count:
            save_image(self._first, Path(f"{self.stem}.jpg"))
