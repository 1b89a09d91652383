"""Ctrl-C and SIGTERM end a run in the same way, and training chooses the moment."""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


class Interrupted(KeyboardInterrupt):
    def __init__(self, number: int) -> None:
        super().__init__()
        self.number = number


def interrupt(number: int, _frame: Any = None) -> NoReturn:
    raise Interrupted(number)


@contextmanager
def stop_signals_to(handler: Callable[[int, Any], None]) -> Iterator[None]:
    """But for one that is ignored, as Ctrl-C is in a background job."""
    is_main = threading.current_thread() is threading.main_thread()
    heard = [own for own in STOP_SIGNALS if is_main and signal.getsignal(own) != signal.SIG_IGN]
    before = {own: signal.signal(own, handler) for own in heard}
    try:
        yield
    finally:
        for own, earlier in before.items():
            signal.signal(own, earlier)


class StopRequest:
    """A handler that remembers its signal. A second Ctrl-C does not wait."""

    def __init__(self) -> None:
        self.number = 0
        self.at_once = False

    def __call__(self, number: int, _frame: Any = None) -> None:
        is_urgent = self.at_once or number == self.number == signal.SIGINT
        self.number, self.at_once = self.number or number, False
        if is_urgent:
            interrupt(number)


def shield_worker(_index: int) -> None:
    """A loader's worker must outlast a signal to the whole job, until the run has saved."""
    if not hasattr(signal, "sigwaitinfo"):
        return
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN if number == signal.SIGINT else lambda *_: None)
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
    threading.Thread(target=_end_when_the_parent_asks, daemon=True).start()


def _end_when_the_parent_asks() -> None:
    while signal.sigwaitinfo([signal.SIGTERM]).si_pid != os.getppid():
        pass
    os._exit(0)


def outlive_mim() -> None:
    """Go on in a child process, which stops in its own time when mim does.

    mim kills its script a quarter second after Ctrl-C, and on SIGTERM it leaves it running.
    """
    if not hasattr(os, "fork"):
        return
    mim, script = os.getppid(), os.getpid()
    if not (child := os.fork()):
        threading.Thread(target=_stop_with, args=(script,), daemon=True).start()
        return
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the terminal tells the child itself
    signal.signal(signal.SIGTERM, lambda number, _: os.kill(child, number))
    threading.Thread(target=_stop_with, args=(mim,), daemon=True).start()
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if code == -signal.SIGKILL:
        print("Killed. If memory ran out, lower `--batch-size`.", file=sys.stderr)
    sys.exit(code if code >= 0 else 128 - code)


def _stop_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.1)
    os.kill(os.getpid(), signal.SIGTERM)
