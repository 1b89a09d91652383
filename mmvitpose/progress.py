import time
from datetime import timedelta
from typing import Any

from rich.progress import BarColumn, Progress, TextColumn

from mmvitpose.console import console


class Bar:
    """A live bar on a terminal. In a file or a pipe, a line now and then."""

    def __init__(self, total: int, done: int = 0, unit: str = "samples") -> None:
        self.unit = unit
        self.total, self.first = total, done
        self.items = 0
        self.started = self.shown = time.monotonic()
        self.period = 0.5 if console.is_interactive else 30
        self.live = Progress(
            TextColumn("{task.description}"),
            BarColumn(),
            TextColumn("{task.fields[status]}"),
            console=console,
            transient=True,
            auto_refresh=False,  # its thread would be forked into the loader's workers
            disable=not console.is_interactive,
        )
        self.task = self.live.add_task("", total=total, completed=done, status="")
        self.live.start()

    def advance(self, title: str, done: int, items: int, loss: Any = None) -> None:
        self.items += items
        self.total = max(self.total, done)  # a video may understate its length
        now = time.monotonic()
        if now - self.shown < self.period and done != self.first + 1:
            return
        self.shown, elapsed = now, now - self.started
        left = timedelta(seconds=round(elapsed / (done - self.first) * (self.total - done)))
        status = f"{self.items / elapsed:,.1f} {self.unit}/s  {left} left"
        if loss is not None:  # read only here, because reading it waits for the GPU
            status = f"loss {loss.item():.3g}  {status}"
        if console.is_interactive:
            self.live.update(
                self.task, completed=done, description=title, status=status, refresh=True
            )
        elif done < self.total:
            console.print(f"{title}  {done / self.total:.0%}  {status}")

    def close(self) -> None:
        if console.is_interactive:
            self.live.stop()
