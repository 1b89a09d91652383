from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmengine.dist import master_only

from mmvitpose.datasets.photos import read_photo
from mmvitpose.engine.hooks.pictures import PredictionHook, as_pictures, spread_samples
from mmvitpose.registry import HOOKS
from mmvitpose.structures import collate
from mmvitpose.visualization import draw_heat, draw_matches, tile

SHEET_SIZE = 8


@HOOKS.register_module()
class ReIDVisualizationHook(PredictionHook):
    """Draw `matches.png` at each validation and test, and `heatmaps.png` before training."""

    @master_only
    @torch.no_grad()
    def before_train(self, runner: Any) -> None:
        """Rows: the erased crop, its heatmap from before the erasing, and that from after."""
        model, dataset = runner.bare_model, runner.train_dataloader.dataset
        if not model.pose:
            return
        samples = spread_samples(dataset, 4 * SHEET_SIZE)
        samples.sort(key=lambda sample: not sample["data_samples"].erased.any())
        batch = model.data_preprocessor(collate(samples[:SHEET_SIZE]))
        images, labels = batch["inputs"], batch["data_samples"]
        erased, hidden = model.augment(images, labels)
        crops = as_pictures(model, erased)
        tiles = [draw_heat(crop, None, "erased crop") for crop in crops]
        for timing in ("before", "after"):
            with runner.precision.autocast():
                maps = model.pose.visible_map(images, labels, erased, hidden, timing)
            pairs = zip(crops, maps[:, 0].cpu().numpy(), strict=True)
            tiles += [draw_heat(crop, heat, f"{timing} erasing") for crop, heat in pairs]
        self.save_sheet(runner, tile(tiles, columns=len(crops)), "heatmaps.png")

    @master_only
    def _after_epoch(self, runner: Any, mode: str = "") -> None:
        metrics = getattr(runner, f"{mode}_evaluator").metrics if mode != "train" else []
        if not (matches := next((own.matches for own in metrics if hasattr(own, "matches")), None)):
            return
        spread = matches[:: max(1, len(matches) // SHEET_SIZE)][:SHEET_SIZE]
        self.save_sheet(runner, tile([_strip(*pair) for pair in spread], columns=1), "matches.png")
        for number, (query, nearest) in enumerate(matches[:: self.interval] if self.enable else []):
            name = f"{number:05}_{Path(query['img_path']).stem[:50]}_matches.jpg"
            self.present(runner, _strip(query, nearest), name)


def _strip(query: dict[str, Any], nearest: list[dict[str, Any]]) -> np.ndarray:
    images = [read_photo(crop["img_path"]) for crop in (query, *nearest)]
    return draw_matches(images, [crop["person"] for crop in (query, *nearest)])
