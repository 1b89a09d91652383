"""Keep a run from writing over another run's checkpoints."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout
from mmengine.dist import is_main_process

from mmvitpose.checkpoints.sources import latest_checkpoint
from mmvitpose.errors import InputError, first_few

RESUMABLE = ("epoch_*.pth", "iter_*.pth")
# A killed run's loader workers keep its lock until they notice, which takes up to 5 seconds.
_LOCK_WAIT_SECONDS = 10


@contextmanager
def claimed(work_dir: Path) -> Iterator[None]:
    """Hold the folder for one training run. The system frees it when the process dies."""
    lock = FileLock(work_dir / ".lock", timeout=_LOCK_WAIT_SECONDS)
    if is_main_process():
        try:
            lock.acquire()
        except Timeout:
            raise InputError(
                f"Another run is training in {work_dir}. Choose another `--work-dir`."
            ) from None
        for partial in work_dir.glob(".*.partial"):
            partial.unlink()
    try:
        yield
    finally:
        lock.release()


def checkpoint_to_resume(work_dir: Path, resume: bool | str) -> Path | str | None:
    """Where to continue from, for `resume` of False, "auto" or a file. None means a new run."""
    saved = [path for pattern in RESUMABLE for path in work_dir.glob(pattern)]
    latest = latest_checkpoint(work_dir)
    if not (latest and latest.is_file()):  # killed between its first checkpoint and the pointer
        latest = max(saved, key=lambda path: path.stat().st_mtime, default=None)
    if latest and resume == "auto":
        return latest

    named = resume if isinstance(resume, str) and resume != "auto" else None
    if latest and named and Path(named).resolve() in (latest.resolve(), work_dir.resolve()):
        return latest
    if earlier := sorted(path.name for path in [*saved, *work_dir.glob("best_*.pth")]):
        continuing = (
            "Continue it from its latest one with a bare `--resume`, or c" if latest else "C"
        )
        raise InputError(
            f"{work_dir} holds an earlier run's checkpoints ({first_few(earlier)}). "
            f"{continuing}hoose another `--work-dir`."
        )
    return named
