"""Reading text, and writing that survives being killed."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

from mmvitpose.errors import InputError
from mmvitpose.limits import check_label_size


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error


@contextmanager
def atomic_write(path: Path, durable: bool = True) -> Iterator[BinaryIO]:
    """Open a file that replaces `path` once it is whole and, if `durable`, on the disk."""
    partial = path.with_name(f".{path.name}.partial")
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("wb") as file:
                yield file
                if durable:
                    file.flush()
                    os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


@contextmanager
def staged(folder: Path) -> Iterator[Path]:
    """A scratch folder whose files move into `folder` if the block ends well, the smallest last."""
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(".staged", ".", folder) as scratch:
            yield Path(scratch)
            for file in sorted(Path(scratch).iterdir(), key=os.path.getsize, reverse=True):
                file.replace(folder / file.name)


class GrowingFile:
    """A text file that is whole after each addition, whatever then happens to the process."""

    def __init__(self, path: Path) -> None:
        self.path, self._size, self._ending = path, 0, b""
        with writing(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.unlink(missing_ok=True)  # it may be a link to an input
            self._file = path.open("wb", buffering=0)

    def add(self, text: str, ending: str = "") -> None:
        """`ending` closes the content for now, and gives way to the next addition."""
        data = text.encode(errors="replace")
        with writing(self.path):
            try:
                self._put(data + ending.encode())
            except OSError:  # a full disk takes a part
                self._file.truncate(self._size)
                self._put(self._ending)
                raise
        self._size, self._ending = self._size + len(data), ending.encode()

    def _put(self, data: bytes) -> None:
        self._file.seek(self._size)
        while data:
            data = data[self._file.write(data) :]

    def close(self) -> None:
        self._file.close()


def write_text(path: Path, text: str) -> None:
    with atomic_write(path) as file:
        file.write(text.encode())


def read_lines(path: str | Path) -> list[str]:
    """The lines of a UTF-8 text file, stripped, without the empty ones."""
    check_label_size(path)
    try:
        lines = Path(path).read_text("utf-8-sig").splitlines()
    except (OSError, UnicodeError) as error:
        raise InputError(f"Cannot read {path} as UTF-8 text: {error}") from error
    return [line.strip() for line in lines if line.strip()]
