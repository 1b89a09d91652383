"""Generated stand-ins for COCO."""

import json
from pathlib import Path

import numpy as np

from mmvitpose.datasets.figures import write_scenes

BOXES = "person_detection_results/boxes.json"


def annotation_file(root: Path, split: str) -> Path:
    return root / f"annotations/person_keypoints_{split}2017.json"


def write_boxes(root: Path, labels: list[dict], count: int) -> None:
    """`count` boxes, scattered around the labelled ones as a detector's are."""
    rng = np.random.default_rng(0)
    chosen = [labels[index] for index in np.sort(rng.integers(len(labels), size=count))]
    boxes = [
        dict(
            image_id=label["image_id"],
            category_id=1,
            bbox=(label["bbox"] * rng.uniform(0.7, 1.3, 4)).round(2).tolist(),
            score=round(rng.uniform(), 4),
        )
        for label in chosen
    ]
    (root / BOXES).parent.mkdir(exist_ok=True)
    (root / BOXES).write_text(json.dumps(boxes))


def generate(root: Path, num_images: int) -> None:
    """Drawn figures in COCO's layout, with two people and eight boxes to a photo on average."""
    for seed, split in enumerate(("train", "val")):
        write_scenes(root / f"{split}2017", annotation_file(root, split), num_images, seed)
    labels = json.loads(annotation_file(root, "val").read_text())["annotations"]
    write_boxes(root, labels, 8 * num_images)
