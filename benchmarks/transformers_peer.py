"""Test transformers' ViTPose as its docs run it, in batches, with the flip test added.

python -m benchmarks.transformers_peer JOB.json
"""

import json
import sys
import time
from itertools import groupby
from pathlib import Path
from typing import Any

import torch
from PIL import Image
from transformers import VitPoseForPoseEstimation, VitPoseImageProcessor

FLIP_ORDER = [0, *(index + 1 if index % 2 else index - 1 for index in range(1, 17))]


@torch.inference_mode()
def estimate(model: Any, processor: Any, images: list, boxes: list, flip: bool) -> Any:
    pixels = processor(images, boxes=boxes, return_tensors="pt").pixel_values
    outputs = model(pixels := pixels.to(model.device, model.dtype))
    outputs.heatmaps = outputs.heatmaps.float()
    if flip:
        mirrored = model(pixels.flip(-1)).heatmaps.flip(-1)[:, FLIP_ORDER]
        outputs.heatmaps = (outputs.heatmaps + mirrored.float()) / 2
    return processor.post_process_pose_estimation(outputs, boxes=boxes)


def main(job: dict) -> None:
    from benchmarks.probes import now, peak_memory

    device = "cuda" if torch.cuda.is_available() else "cpu"
    dtype = getattr(torch, job["dtype"])
    model = VitPoseForPoseEstimation.from_pretrained(job["model"]).to(device, dtype).eval()
    processor = VitPoseImageProcessor()
    people, size = job["people"], job["batch_size"]
    record = {"first_step": time.time(), "people": len(people) - job["warm_up"] * size}

    for step, first in enumerate(range(0, len(people), size)):
        if step == job["warm_up"]:
            record["start"] = now()
        by_photo = groupby(people[first : first + size], key=lambda person: person[0])
        photos = [(path, [box for _, box in group]) for path, group in by_photo]
        images, boxes = (
            [Image.open(path).convert("RGB") for path, _ in photos],
            [b for _, b in photos],
        )
        estimate(model, processor, images, boxes, flip=True)

    record.update(stop=now(), scored=now(), memory=peak_memory())
    Path(job["out"]).write_text(json.dumps(record))


if __name__ == "__main__":
    main(json.loads(Path(sys.argv[1]).read_text()))
