"""What reaches the terminal. Everything else goes to the run's log file."""

import io
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout

from mmengine.logging import MMLogger
from rich.console import Console

# Markup is off so that users' file and keypoint names stay text.
console = Console(markup=False, emoji=False, highlight=False, soft_wrap=True)

_held_warnings: list[str] = []


def say(message: str) -> None:
    """Log a line that the user should also see on the terminal."""
    MMLogger.get_current_instance().info(message, extra={"for_user": True})


class _UserHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if getattr(record, "for_user", False) or record.levelno >= logging.ERROR:
            # A file's name need not be valid in the terminal's encoding.
            text = record.getMessage().encode(console.encoding, "backslashreplace")
            console.print(text.decode(console.encoding))


def quieten(logger: MMLogger, is_main_process: bool) -> None:
    """Let `logger` print only errors and what `say` sends. Its file still gets everything."""
    files = [handler for handler in logger.handlers if isinstance(handler, logging.FileHandler)]
    logger.handlers = [*files, _UserHandler(logging.INFO if is_main_process else logging.ERROR)]
    while _held_warnings:
        logger.warning(_held_warnings.pop(0))


def send_warnings_to_log() -> None:
    """Route Python's warnings to the log file, holding them until there is one."""

    def show(
        message: Warning | str, category: type[Warning], filename: str, lineno: int, *_: object
    ) -> None:
        text = f"{filename}:{lineno}: {category.__name__}: {message}"
        logger = MMLogger.get_current_instance()
        if logger.log_file:
            logger.warning(text)
        else:
            _held_warnings.append(text)

    warnings.showwarning = show  # type: ignore[assignment]


@contextmanager
def prints_to_log() -> Iterator[None]:
    """Log what a library prints inside the block."""
    console.file = console.file  # rich follows `sys.stdout` unless it is given a file
    try:
        with redirect_stdout(io.StringIO()) as printed:
            yield
    finally:
        console.file = None  # type: ignore[assignment]
    if printed.getvalue():
        MMLogger.get_current_instance().info("\n" + printed.getvalue().rstrip())
