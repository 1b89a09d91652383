"""The one exception that a user's mistake raises, and helpers to word it."""

import errno
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from difflib import get_close_matches

# What code raises when the config or file that it follows holds something else than it expects.
CONTENT_ERRORS = (
    *(ArithmeticError, AssertionError, AttributeError, LookupError),
    *(RuntimeError, TypeError, ValueError),
)


class InputError(ValueError):
    """A file, option or config that cannot be used. The message names it and the fix."""


@contextmanager
def explain_out_of_memory(advice: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if not is_out_of_memory(error):
            raise
        if re.search("shared memory|DataLoader worker", str(error)):
            advice += " Loader workers need memory too, also in /dev/shm: lower `num_workers`."
        where = "The GPU" if type(error).__name__ == "OutOfMemoryError" else "The machine"
        raise InputError(f"{where} ran out of memory. {advice}") from error


def is_out_of_memory(error: Exception) -> bool:
    """PyTorch has a class for it on a GPU only. OpenCV and ONNX Runtime have none."""
    signs = (
        r"out of memory|can't allocate memory|Failed to allocate|bad_alloc|"
        r"unable to (allocate|write).*(shared memory|/torch_)|killed by signal: (Killed|Bus error)"
    )
    is_stated = not isinstance(error, InputError) and re.search(signs, str(error))
    return type(error).__name__.endswith("MemoryError") or bool(is_stated)


def is_disk_fault(error: Exception) -> bool:
    faults = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EACCES)
    return isinstance(error, OSError) and error.errno in faults


@contextmanager
def blamed_on_file(message: str) -> Iterator[None]:
    """For code that follows a file's content, and so fails in as many ways as that can be wrong."""
    try:
        yield
    except InputError:
        raise
    except CONTENT_ERRORS as error:
        if is_out_of_memory(error):
            raise
        cause = (
            f"it lacks {error}" if isinstance(error, KeyError) else str(error).partition("\n")[0]
        )
        raise InputError(f"{message}: {cause.rstrip('.')}.") from error


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence that proposes the closest known name, or nothing."""
    close = get_close_matches(name, list(known), n=1)
    return f" Did you mean `{close[0]}`?" if close else ""


def check_choice(what: str, value: object, choices: Collection[object]) -> None:
    if value not in list(choices):
        known = [str(choice) for choice in choices]
        raise InputError(f"{what} cannot be {value!r}. Choose one of: {', '.join(known)}.")


def first_few(items: Sequence[object], limit: int = 3) -> str:
    shown = ", ".join(map(str, items[:limit]))
    return shown if len(items) <= limit else f"{shown} and {len(items) - limit:,} more"
