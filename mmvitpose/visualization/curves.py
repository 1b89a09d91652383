from collections.abc import Iterable
from pathlib import Path

from mmvitpose.files import atomic_write


def headlines(names: Iterable[str]) -> list[str]:
    """The first metric of each prefix, such as each dataset's AP."""
    first: dict[str, str] = {}
    for name in names:
        first.setdefault(name.rpartition("/")[0], name)
    return list(first.values())


def save_curves(history: dict[str, list[dict[str, float]]], path: Path) -> None:
    """Plot the training loss and the first few validation metrics against the epoch."""
    from matplotlib.figure import Figure  # slow to import, and a test run draws no curves

    names = list(history["val"][-1])[1:] if history["val"] else []
    metrics = headlines(names) if len(headlines(names)) > 1 else names[:3]
    panels = [("Training loss", history["train"], ["loss"], "-")]
    if metrics:
        panels.append(("Validation", history["val"], metrics, "o-"))

    figure = Figure(figsize=(5 * len(panels), 3.6), dpi=110, layout="constrained")
    for place, (title, entries, names, style) in enumerate(panels, start=1):
        axes = figure.add_subplot(1, len(panels), place, title=title, xlabel="epoch")
        for name in names:
            points = [(entry["epoch"], entry[name]) for entry in entries if name in entry]
            axes.plot(*zip(*points, strict=True), style, label=name, markersize=4)
        axes.set(xlim=(0, None), ylim=(0, None))
        axes.grid(alpha=0.3)
        if len(names) > 1:
            axes.legend(loc="best")
    with atomic_write(path, durable=False) as file:
        figure.savefig(file, format="png")
