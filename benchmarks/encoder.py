"""The time and memory of a training step under each attention type and each kind of freezing."""

import argparse
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import median
from typing import Any

import torch
from mmengine.registry import init_default_scope
from rich import box
from rich.console import Console
from rich.table import Table

from benchmarks.contenders import DEVICE, FASTEST
from benchmarks.probes import now, peak_memory
from mmvitpose import init_model
from mmvitpose.engine.hardware import device_name, reuse_freed_memory
from mmvitpose.engine.precision import Precision
from mmvitpose.structures import PoseBatch

PROJECT = Path(__file__).parents[1] / "projects/vitpose"
ATTENTION = ["stride8", "window", "shift", "pool", "shift_pool", "window_full", "shift_pool_16x12"]
# In each group, the ratios are to the first.
GROUPS = {
    "attention": [PROJECT / f"attention/vitpose_b_{name}_coco.py" for name in ATTENTION],
    "freezing": [Path("vitpose_b_coco.py"), *sorted(PROJECT.glob("freezing/*.py"))],
}
BATCH = {"attention": {"cpu": 2, "cuda": 64}, "freezing": {"cpu": 8, "cuda": 64}}


def measure(config: Path, batch: int, steps: int) -> tuple[float, int]:
    """Seconds for a step, and the peak memory beyond that of the imports."""
    reuse_freed_memory()
    init_default_scope("mmvitpose")
    before = peak_memory() if DEVICE == "cpu" else 0
    # Without drop path, every step does the same work.
    model: Any = init_model(config, None, DEVICE, {"model.backbone.drop_path_rate": 0}).train()
    optimiser = torch.optim.AdamW(model.parameters(), fused=True)
    images = torch.randn(batch, 3, 256, 192, device=DEVICE)
    labels = PoseBatch(torch.rand(batch, 17, 2), torch.ones(batch, 17), []).to(images.device)
    seconds = []
    for _ in range(steps + 1):
        start = now()
        with Precision(FASTEST, DEVICE).autocast():
            losses = model.loss(images, labels)
        losses["loss_kpt"].backward()
        optimiser.step()
        optimiser.zero_grad()
        seconds.append(now() - start)
    return median(seconds[1:]), peak_memory() - before


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=2 if DEVICE == "cpu" else 20)
    steps = parser.parse_args().steps
    table = Table("config", "batch", "step", "ratio", "memory", "ratio", box=box.MARKDOWN)
    # A new process for each config, so that its peak memory is its own.
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as fresh:
        for group, configs in GROUPS.items():
            batch = BATCH[group][DEVICE]
            results = [fresh.submit(measure, config, batch, steps).result() for config in configs]
            for config, (seconds, memory) in zip(configs, results, strict=True):
                speed = f"{seconds:.3g} s", f"{seconds / results[0][0]:.2f}x"
                size = f"{memory / 1e9:.2f} GB", f"{memory / results[0][1]:.2f}x"
                table.add_row(config.stem, str(batch), *speed, *size)
    print(f"{device_name()}; {FASTEST}; PyTorch {torch.__version__}.")
    Console(width=200, markup=False, highlight=False).print(table)


if __name__ == "__main__":
    main()
