import json
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from mmengine.dist import barrier, is_main_process

from mmvitpose.console import say
from mmvitpose.datasets.figures.scene import random_scene
from mmvitpose.datasets.keypoints import CocoDataset
from mmvitpose.files import atomic_write, write_text
from mmvitpose.registry import DATASETS


def write_scenes(image_dir: Path, ann_file: Path, num_images: int, seed: int) -> None:
    """Save random scenes as COCO. The annotation file comes last, and marks the set as whole."""
    images, labels = [], list[dict]()
    for image_id in range(1, num_images + 1):
        scene = random_scene(np.random.default_rng([seed, image_id]))
        height, width = scene.image.shape[:2]
        name = f"{image_id:06}.jpg"
        with atomic_write(image_dir / name, durable=False) as file:
            file.write(cv2.imencode(".jpg", scene.image)[1].tobytes())
        images.append(dict(id=image_id, file_name=name, width=width, height=height))
        for index in range(len(scene.figures)):
            ids = dict(id=len(labels) + 1, image_id=image_id, category_id=1, iscrowd=0)
            labels.append(ids | scene.label(index))
    categories = [dict(id=1, name="person")]
    write_text(ann_file, json.dumps(dict(images=images, annotations=labels, categories=categories)))


@DATASETS.register_module()
class FiguresDataset(CocoDataset):
    """Drawn people, saved under `data_root` on first use. Different seeds share no figure."""

    def __init__(self, num_images: int, seed: int, data_root: str, **options: Any) -> None:
        self.num_images = num_images
        self.scene_seed = seed
        name = f"figures_{seed}_{num_images}"
        super().__init__(
            data_root=data_root, ann_file=f"{name}.json", data_prefix=dict(img=name), **options
        )

    def load_data_list(self) -> list[dict]:
        image_dir, ann_file = Path(self.data_prefix["img"]), Path(self.ann_file)
        if is_main_process() and not ann_file.exists():
            say(f"Drawing {self.num_images:,} scenes into {image_dir}.")
            write_scenes(image_dir, ann_file, self.num_images, self.scene_seed)
        barrier()
        return super().load_data_list()
