"""One frame through the whole of ViTDet-B at 672 pixels: unmasked, and masked in two ways.

The weights are random. The mask is a few boxes, which drift from frame to frame.
"""

import argparse
from statistics import mean, median
from typing import Any

import numpy as np
import torch
from rich import box
from rich.console import Console
from rich.table import Table

from benchmarks.contenders import DEVICE, FASTEST
from mmvitpose import init_model
from mmvitpose.engine.hardware import device_name, reuse_freed_memory
from mmvitpose.engine.inference import inference_copy
from mmvitpose.engine.precision import Precision
from mmvitpose.models.maskvd import Stream
from mmvitpose.models.maskvd.masks import strongest
from mmvitpose.structures import Cost

SIDES: dict[str, dict[str, Any]] = {
    "unmasked": {"model.period": 1},
    "the authors' way": {
        "model.reuse": dict(queries="all", heads="dense", skip_empty_windows=False)
    },
    "ours": {},
}


def boxes_mask(keep_rate: float, step: int, count: int) -> np.ndarray:
    """Squares in the 24 rows that a 16:9 frame fills."""
    centres = np.random.default_rng(0).uniform((4, 4), (20, 38), (count, 2)) + step / 3
    distance = np.abs(np.indices((42, 42)) - centres[..., None, None]).max(1).min(0)
    return strongest((100 - distance) * (np.arange(42) < 24)[:, None], round(keep_rate * 42 * 42))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep-rate", type=float, default=0.2)
    parser.add_argument("--objects", type=int, default=4)
    parser.add_argument("--frames", type=int, default=7)
    parser.add_argument("--precision", default=FASTEST)
    args = parser.parse_args()
    reuse_freed_memory()
    precision, streams = Precision.choose(args.precision, DEVICE), {}
    for name, options in SIDES.items():
        torch.manual_seed(0)
        options = {"model.period": 10**6, "model.mask.kind": "dynamic"} | options
        model = init_model("maskvd_b_vid.py", device=DEVICE, cfg_options=options)
        streams[name] = Stream(inference_copy(model, precision))
    costs: dict[str, list[Cost]] = {name: [] for name in SIDES}
    for step in range(args.frames + 2):  # a whole frame, and a masked one to warm up
        frame = torch.randint(256, (378, 672, 3), dtype=torch.uint8, device=DEVICE)
        kept = boxes_mask(args.keep_rate, step, args.objects)
        for name, stream in streams.items():
            with precision.autocast():
                costs[name] += [stream(frame, kept=kept).cost] * (step > 1)

    table = Table("", "ms", "spread", "ratio", "GMACs", "backbone's", "cache", box=box.MARKDOWN)
    times = {name: [cost.seconds for cost in own] for name, own in costs.items()}
    for name, own in costs.items():
        table.add_row(
            name,
            f"{1e3 * median(times[name]):,.0f}",
            f"{np.ptp(times[name]) / median(times[name]):.0%}",
            f"{median(times['unmasked']) / median(times[name]):.2f}x",
            f"{mean(cost.macs for cost in own) / 1e9:.0f}",
            f"{mean(cost.backbone_macs for cost in own) / 1e9:.0f}",
            f"{own[-1].cache_bytes / 1e6:.0f} MB",
        )
    print(f"{device_name()}; {precision.name}; PyTorch {torch.__version__}.")
    Console(width=200, markup=False, highlight=False).print(table)


if __name__ == "__main__":
    main()
