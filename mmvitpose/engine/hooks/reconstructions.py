from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmengine.dist import master_only
from mmengine.hooks import Hook

from mmvitpose.console import say
from mmvitpose.registry import HOOKS
from mmvitpose.structures import collate
from mmvitpose.visualization import save_image, tile


@HOOKS.register_module()
class ReconstructionHook(Hook):
    """Draw `reconstructions.png` after each epoch of an MAE, always with the same images and masks.

    Its rows are what the encoder saw, what the decoder made of it, and the image.
    """

    priority = "LOW"

    def __init__(self, count: int = 8) -> None:
        self.count = count

    @master_only
    @torch.no_grad()
    def after_train_epoch(self, runner: Any) -> None:
        model, dataset = runner.bare_model.eval(), runner.train_dataloader.dataset
        indices = np.linspace(0, len(dataset) - 1, min(self.count, len(dataset)), dtype=int)
        batch = collate([dataset[index, index] for index in indices.tolist()])  # each its own seed
        images = model.data_preprocessor(batch)["inputs"]
        split = model.random_split(images, torch.Generator().manual_seed(0))
        with runner.precision.autocast():
            made = model.reconstruct(images, split)
        blank = images.new_zeros(*split.hidden.shape, model.mae_decoder.pred.out_features)
        rows = torch.cat([model.paste(images, split.hidden, blank), made, images])
        pixels = model.data_preprocessor.to_pixels(rows).round().clamp(0, 255).byte()
        sheet = tile(list(pixels.permute(0, 2, 3, 1).cpu().numpy()), columns=len(images))
        save_image(sheet, Path(runner.work_dir, "reconstructions.png"))

    @master_only
    def after_train(self, runner: Any) -> None:
        say(f"Pictures: {Path(runner.work_dir, 'reconstructions.png')}")
