"""Start-up, memory and evaluation time on annotations of COCO's size, and multiples of it."""

import argparse
import json
import multiprocessing
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmengine.registry import init_default_scope

from benchmarks import data
from benchmarks.probes import peak_memory
from mmvitpose.config import move_data, read_config, resolve_config
from mmvitpose.console import prints_to_log
from mmvitpose.engine import loaders
from mmvitpose.evaluation import OrderedEvaluator
from mmvitpose.structures import PoseBatch, PosePredictions

PEOPLE = {"train": 150_000, "val": 6_400}
BOXES = 104_000


def enlarge(root: Path, factor: float) -> None:
    """Repeat a few scenes, each time under a new name, until there are enough people."""
    data.generate(root, 50)
    for split, people in PEOPLE.items():
        path, folder = data.annotation_file(root, split), root / f"{split}2017"
        coco = json.loads(path.read_text())
        images, labels = list[dict](), list[dict]()
        while len(labels) < people * factor:
            offset = len(images)
            (folder / str(offset)).symlink_to(".")
            for image in coco["images"]:
                name = f"{offset}/{image['file_name']}"
                images.append(image | dict(id=image["id"] + offset, file_name=name))
            for label in coco["annotations"]:
                labels.append(label | dict(id=len(labels) + 1, image_id=label["image_id"] + offset))
        path.write_text(json.dumps(coco | dict(images=images, annotations=labels)))
    data.write_boxes(root, labels, int(BOXES * factor))


def private_memory(pid: int) -> int:
    lines = Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()
    return sum(int(line.split()[1]) * 1024 for line in lines if line.startswith("Private_"))


def measure(root: Path, stage: str) -> str:
    config = resolve_config(read_config("vitpose_b_coco.py"))
    move_data(config, str(root))
    config.test_dataloader.dataset.bbox_file = str(root / data.BOXES)
    init_default_scope("mmvitpose")
    multiprocessing.set_start_method("fork", force=True)
    start = time.time()
    loader: Any
    if stage == "train":
        loader = loaders.training_loader(0, **config.train_dataloader, num_workers=1)
        batches = iter(loader)
        next(batches)
        result = f"first batch after {time.time() - start:.1f} s"
        for _ in range(30):
            next(batches)
        (worker,) = multiprocessing.active_children()
        result += f", a worker's own memory {private_memory(worker.pid or 0) / 1e6:.0f} MB"
    else:
        loader = loaders.evaluation_loader(**config.test_dataloader, num_workers=0)
        evaluator = OrderedEvaluator(config.test_evaluator)
        with prints_to_log():
            evaluator.dataset_meta = loader.dataset.metainfo
        result = f"ready after {time.time() - start:.1f} s"
        for indices in loader.batch_sampler:
            evaluator.process(guess([loader.dataset.get_data_info(index) for index in indices]))
        start = time.time()
        evaluator.evaluate(len(loader.dataset))
        result += f", scored in {time.time() - start:.1f} s"
    return f"{len(loader.dataset):,} to {stage}: {result}, peak {peak_memory() / 1e9:.1f} GB"


def guess(instances: list[dict]) -> PosePredictions:
    """Random poses in the boxes. Few overlap, which is the slowest case for NMS and AP."""
    corners = np.concatenate([instance["bbox"] for instance in instances]).reshape(-1, 2, 2)
    sizes, shape = corners[:, 1] - corners[:, 0], (len(instances), 17)
    for instance, size in zip(instances, sizes, strict=True):
        instance["input_scale"] = size
    rng = np.random.default_rng(instances[0]["id"])
    keypoints = corners[:, :1] + sizes[:, None] * rng.random((*shape, 2), np.float32)
    batch = PoseBatch(torch.empty(0), torch.empty(0), instances)
    return PosePredictions(batch, keypoints, rng.random(shape, np.float32))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("factors", nargs="*", type=float, default=[1, 10])
    for factor in parser.parse_args().factors:
        # Each step in a new process, so that its peak memory is its own.
        with (
            tempfile.TemporaryDirectory() as root,
            ProcessPoolExecutor(1, max_tasks_per_child=1) as fresh,
        ):
            fresh.submit(enlarge, Path(root), factor).result()
            for stage in ("train", "test"):
                print(fresh.submit(measure, Path(root), stage).result(), flush=True)


if __name__ == "__main__":
    main()
