"""Drawn figures for segmentation, saved as images and label PNGs."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np
from mmengine.dist import barrier, is_main_process

from mmvitpose.console import say
from mmvitpose.datasets.figures.scene import PARTS, random_scene
from mmvitpose.datasets.segments import LabelFolders
from mmvitpose.files import atomic_write, write_text
from mmvitpose.registry import DATASETS


@DATASETS.register_module()
class FigurePartsDataset(LabelFolders):
    """Body parts, saved under `data_root` on first use. Different seeds share no figure."""

    METAINFO = dict(classes=PARTS)  # noqa: RUF012

    def __init__(self, num_images: int, seed: int, data_root: str, **options: Any) -> None:
        root = Path(data_root, f"parts_{seed}_{num_images}")
        if is_main_process() and not (root / "complete").exists():
            say(f"Drawing {num_images:,} scenes into {root}.")
            for number in range(1, num_images + 1):
                scene = random_scene(np.random.default_rng([seed, number]))
                files = {
                    f"images/{number:06}.jpg": scene.image,
                    f"labels/{number:06}.png": scene.parts,
                }
                for name, pixels in files.items():
                    with atomic_write(root / name, durable=False) as file:
                        file.write(cv2.imencode(name[-4:], pixels)[1].tobytes())
            write_text(root / "complete", "")
        barrier()
        options["data_prefix"] = dict(img="images", labels="labels")
        super().__init__(str(root), **options)
