"""Test one detector under several masks. Prints a table, and plots accuracy against latency."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from matplotlib.figure import Figure
from rich import box
from rich.console import Console
from rich.table import Table

from mmvitpose.engine.hardware import device_name

PAPER = "mask.change=None"
ROWS = {
    "unmasked": "period=1",
    "default": "",
    "the authors' way": "reuse.queries=all reuse.heads=dense reuse.skip_empty_windows=False",
    "at most 10% changed": "mask.change_keep=0.1",
    "static, period 8": f"{PAPER} period=8 mask.kind=static mask.static_keep=0.2",
    "dynamic, period 8": f"{PAPER} period=8 mask.kind=dynamic",
    "combined, period 8": f"{PAPER} period=8 mask.static_keep=0.1",
    "combined, period 4": f"{PAPER} period=4 mask.static_keep=0.1",
    "combined, period 32": f"{PAPER} period=32 mask.static_keep=0.1",
}


def test(arguments: list[str], options: str) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        record = Path(folder, "record.json")
        settings = [f"model.{option}" for option in options.split()]
        settings += [
            f"default_hooks.stopwatch.{own}"
            for own in ("type=Stopwatch", "warm_up=8", f"out={record}")
        ]
        settings += ["custom_imports.imports=benchmarks.probes"]
        command = [sys.executable, "-m", "mmvitpose", "test", *arguments, "--work-dir", folder]
        env = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}
        subprocess.run(
            [*command, "--cfg-options", *settings], env=env, stdout=sys.stderr, check=True
        )
        metrics, times = (
            json.loads(own.read_text()) for own in (Path(folder, "metrics.json"), record)
        )
    wall = 1e3 * (times["stop"] - times["start"]) / times["people"]
    return {name.removeprefix("det/"): value for name, value in metrics.items()} | dict(wall=wall)


def plot(results: dict[str, dict[str, float]], path: Path, title: str) -> None:
    figure = Figure(figsize=(7, 3.4), dpi=110, layout="constrained")
    axes = figure.add_subplot(title=title, xlabel="ms for a frame", ylabel="mAP-50")
    for (name, own), marker in zip(results.items(), "s*X^vDoPh" * 9, strict=False):
        axes.plot(own["latency_ms"], own["mAP50"], marker, label=name, markersize=8)
    axes.set_xlim(left=0)
    axes.grid(alpha=0.3)
    figure.legend(loc="outside right center", frameon=False)
    figure.savefig(path)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=f"{__doc__} Other arguments go to `mmvitpose test`."
    )
    parser.add_argument("--plot", type=Path, help="a PNG to write")
    parser.add_argument("--title", default="")
    parser.add_argument(
        "--row", action="append", help="`model` options, in place of the usual rows"
    )
    parser.add_argument("--rounds", type=int, default=1)
    args, arguments = parser.parse_known_args()
    rows = {"unmasked": ROWS["unmasked"]} | {own: own for own in args.row} if args.row else ROWS
    runs = [{name: test(arguments, own) for name, own in rows.items()} for _ in range(args.rounds)]
    results = {
        name: {key: median(run[name][key] for run in runs) for key in first}
        for name, first in runs[0].items()
    }

    columns = "masks", "mAP-50", "mAP", "keep rate", "GMACs", "ms", "ratio", "wall ms", "ratio"
    table, whole = Table(*columns, box=box.MARKDOWN), results["unmasked"]
    for name, own in results.items():
        scores = [f"{own[key]:.3f}" for key in ("mAP50", "mAP")]
        costs = [f"{own[key]:.2f}" for key in ("keep_rate", "gmacs")]
        for key in ("latency_ms", "wall"):
            costs += [f"{own[key]:.1f}", f"{whole[key] / own[key]:.2f}x"]
        table.add_row(name, *scores, *costs)
    print(device_name())
    Console(width=200, markup=False, highlight=False).print(table)
    if args.plot:
        plot(results, args.plot, args.title)


if __name__ == "__main__":
    main()
