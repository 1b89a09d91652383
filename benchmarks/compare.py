"""Run us and the peers in turn, through their own command lines, and print a table."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from statistics import median

import torch
from rich import box
from rich.console import Console
from rich.table import Table

from benchmarks import data
from benchmarks.contenders import CONTENDERS, DEVICE, Job
from benchmarks.limits import flops_per_person, peak_flops
from benchmarks.weights import save_for_mmpose
from benchmarks.workloads import WORKLOADS, Workload
from mmvitpose import init_model
from mmvitpose.engine.hardware import device_name

COLUMNS = ["work", "by", "precision", "people/s", "spread", "ratio", "of peak"]
COLUMNS += ["first step", "whole run", "ratio", "memory", "ratio", "AP"]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--data-root", type=Path, help="COCO's layout (default: generated figures)")
    add("--boxes", type=Path, help="default: the first file in person_detection_results")
    add("--checkpoint", help="a trained vitpose_t_coco.py, for the row that compares AP")
    add("--work", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    add(
        "--by",
        nargs="+",
        choices=CONTENDERS,
        default=list(CONTENDERS),
        help="ratios are to the first",
    )
    add("--people", type=int, default=704, help="in each run of a real model")
    add("--rounds", type=int, default=3)
    return parser.parse_args()


def prepare(workload: Workload, folder: Path, args: argparse.Namespace) -> Job:
    folder.mkdir()
    model = init_model(workload.config, args.checkpoint if workload.trained else None)
    if workload.free_model:
        torch.save({"backbone.gain": torch.tensor([0.9])}, folder / "weights.pth")
    elif workload.is_transpose:
        torch.save(model.state_dict(), folder / "weights.pth")
    else:
        save_for_mmpose(model, folder / "weights.pth")
    boxes = args.boxes or min((args.data_root / "person_detection_results").glob("*.json"))
    people = None if workload.free_model or workload.trained else args.people
    batch_size, warm_up = (64, 4) if DEVICE == "cuda" else (16, 1)
    return Job(
        workload, model, folder, args.data_root, boxes.resolve(), people, batch_size, warm_up
    )


def time_run(commands: list[list[str]], job: Job) -> dict[str, float] | None:
    """The figures of the first command that runs. Those that fail are taken off the list."""
    one_core = dict(OMP_NUM_THREADS="1", CUDA_VISIBLE_DEVICES="") if job.workload.free_model else {}
    paths = [str(Path(__file__).parents[1]), os.environ.get("PYTHONPATH", "")]
    env = os.environ | one_core | {"PYTHONPATH": os.pathsep.join(paths)}
    while commands:
        shutil.rmtree(job.folder / "run", ignore_errors=True)
        launched = time.time()
        done = subprocess.run(commands[0], env=env, cwd=job.folder, capture_output=True, text=True)
        if done.returncode == 0:
            whole, record = time.time() - launched, json.loads(job.record.read_text())
            # "Everything but the model" includes the metric. Other rows have it in the whole run.
            end = record["scored" if job.workload.free_model else "stop"]
            speed = record["people"] / (end - record["start"])
            return record | dict(
                speed=speed, whole=whole, first_step=record["first_step"] - launched
            )
        print(f"Failed: {' '.join(commands.pop(0))}\n{done.stderr[-3000:]}", file=sys.stderr)
    return None


def add_rows(table: Table, name: str, job: Job, results: dict[str, list[dict]]) -> None:
    medians = {
        by: {key: median(run[key] for run in runs) for key in runs[0]}
        for by, runs in results.items()
    }
    flops = flops_per_person(job.model, job.workload.stage)
    for by, own in medians.items():
        first, precision = next(iter(medians.values())), CONTENDERS[by].precision
        speeds = [run["speed"] for run in results[by]]
        table.add_row(
            name,
            by,
            precision,
            f"{own['speed']:,.2f}",
            f"{(max(speeds) - min(speeds)) / own['speed']:.0%}" if len(speeds) > 1 else "",
            f"{own['speed'] / first['speed']:.2f}x",
            ""
            if job.workload.free_model
            else f"{own['speed'] * flops / peak_flops(precision):.0%}",
            f"{own['first_step']:.1f} s",
            f"{own['whole']:.0f} s",
            f"{first['whole'] / own['whole']:.2f}x",
            f"{own['memory'] / 1e9:.2f} GB",
            f"{own['memory'] / first['memory']:.2f}x",
            f"{own['ap']:.4f}" if job.workload.trained else "",
        )


def main() -> None:
    args, table = parse_arguments(), Table(*COLUMNS, box=box.MARKDOWN)
    with tempfile.TemporaryDirectory() as scratch:
        if not args.data_root:
            args.data_root = Path(scratch, "data")
            data.generate(args.data_root, max(200, args.people))
        args.data_root = args.data_root.resolve()
        for name in args.work:
            if WORKLOADS[name].trained and not args.checkpoint:
                continue
            job = prepare(WORKLOADS[name], Path(scratch, name), args)
            commands = {by: CONTENDERS[by].commands(job) for by in args.by}
            results = defaultdict(list)
            for by in args.by * args.rounds:
                if result := time_run(commands[by], job):
                    results[by].append(result)
                    print(f"{name}, {by}: {result['speed']:,.2f} people/s", file=sys.stderr)
            add_rows(table, name, job, results)
            shutil.rmtree(job.folder)

    precisions = sorted({CONTENDERS[by].precision for by in args.by})
    peaks = ", ".join(f"{peak_flops(name) / 1e9:,.0f} GFLOP/s in {name}" for name in precisions)
    print(f"{device_name()}; PyTorch {torch.__version__}; peak {peaks}.")
    Console(width=200, markup=False, highlight=False).print(table)


if __name__ == "__main__":
    main()
