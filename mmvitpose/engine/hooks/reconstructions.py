from typing import Any

import torch
from mmengine.dist import master_only

from mmvitpose.engine.hooks.pictures import SheetHook, as_pictures, spread_samples
from mmvitpose.registry import HOOKS
from mmvitpose.structures import collate
from mmvitpose.visualization import tile


@HOOKS.register_module()
class ReconstructionHook(SheetHook):
    """Draw `reconstructions.png` after each epoch of an MAE, always with the same images and masks.

    Its rows are what the encoder saw, what the decoder made of it, and the image.
    """

    def __init__(self, count: int = 8) -> None:
        super().__init__()
        self.count = count

    @master_only
    @torch.no_grad()
    def after_train_epoch(self, runner: Any) -> None:
        model, dataset = runner.bare_model.eval(), runner.train_dataloader.dataset
        batch = collate(spread_samples(dataset, self.count))
        images = model.data_preprocessor(batch)["inputs"]
        split = model.random_split(images, torch.Generator().manual_seed(0))
        with runner.precision.autocast():
            made = model.reconstruct(images, split)
        blank = images.new_zeros(*split.hidden.shape, model.mae_decoder.pred.out_features)
        rows = torch.cat([model.paste(images, split.hidden, blank), made, images])
        sheet = tile(as_pictures(model, rows), columns=len(images))
        self.save_sheet(runner, sheet, "reconstructions.png")
