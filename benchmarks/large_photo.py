"""Time and memory to segment a 6000x4000 photo into 150 classes, with random weights."""

import argparse
import time

import numpy as np

from benchmarks.contenders import DEVICE
from benchmarks.probes import peak_memory
from mmvitpose import init_model, segment
from mmvitpose.engine.hardware import device_name


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--config", default="segmenter_t_mask_ade20k.py")
    parser.add_argument("--full-size", action="store_true", help="slide over the unscaled photo")
    args = parser.parse_args()
    options = {"model.test_cfg.box": None} if args.full_size else {}
    model = init_model(args.config, device=DEVICE, cfg_options=options)
    photo = np.random.default_rng(0).integers(0, 256, (4000, 6000, 3), np.uint8)
    start = time.time()
    segment(model, photo)
    print(f"{device_name()}: {time.time() - start:.1f} s, {peak_memory() / 1e9:.2f} GB")


if __name__ == "__main__":
    main()
