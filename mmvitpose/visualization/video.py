from pathlib import Path

import cv2
import numpy as np

from mmvitpose.errors import InputError
from mmvitpose.visualization.images import save_image


class Reel:
    """Saves BGR pictures as `stem`.mp4, at the size of the first. One alone becomes a JPEG."""

    def __init__(self, stem: Path, rate: float) -> None:
        self.stem, self.rate = stem, rate
        self._first: np.ndarray | None = None
        self._writer: cv2.VideoWriter | None = None

    def add(self, picture: np.ndarray) -> None:
        if self._first is None:
            self._first = picture
            return
        size = [side + side % 2 for side in self._first.shape[1::-1]]  # as the codec wants it
        if self._writer is None:
            self._writer = self._open(size)
            self._writer.write(cv2.resize(self._first, size))
        self._writer.write(cv2.resize(picture, size))

    def _open(self, size: list[int]) -> cv2.VideoWriter:
        path = f"{self.stem.absolute()}.mp4"
        try:
            self.stem.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"Cannot write {path}: {error.strerror}.") from error
        writer = cv2.VideoWriter(path, cv2.VideoWriter.fourcc(*"mp4v"), self.rate, size)
        if not writer.isOpened():
            raise InputError(f"Cannot write {path}.")
        return writer

    def close(self) -> None:
        if self._writer is not None:
            self._writer.release()
        elif self._first is not None:
            save_image(self._first, Path(f"{self.stem}.jpg"))
