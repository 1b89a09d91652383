from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmengine.dist import master_only
from mmengine.hooks import Hook

from mmvitpose.console import say
from mmvitpose.datasets.photos import read_photo
from mmvitpose.models.reid.guide import erase
from mmvitpose.registry import HOOKS
from mmvitpose.structures import collate
from mmvitpose.visualization import draw_heat, draw_matches, save_image, tile

SHEET_SIZE = 8


@HOOKS.register_module()
class ReIDVisualizationHook(Hook):
    """Draw `matches.png` at each validation and test, and `heatmaps.png` before training.

    With `enable`, every `interval`-th query's also go to `out_dir` or, with `show`, a window.
    """

    priority = "LOW"

    def __init__(
        self,
        enable: bool = False,
        out_dir: str | None = None,
        interval: int = 1,
        show: bool = False,
        wait_time: float = 1.0,
    ) -> None:
        self.enable = enable
        self.out_dir = out_dir
        self.interval = interval
        self.show = show
        self.wait_time = wait_time
        self._sheets: dict[str, None] = {}

    def _save(self, runner: Any, sheet: np.ndarray, name: str) -> None:
        save_image(sheet, path := Path(runner.work_dir, name))
        self._sheets[str(path)] = None

    @master_only
    @torch.no_grad()
    def before_train(self, runner: Any) -> None:
        """Rows: the erased crop, its heatmap from before the erasing, and that from after."""
        model, dataset = runner.bare_model, runner.train_dataloader.dataset
        if not model.pose:
            return
        indices = np.linspace(0, len(dataset) - 1, min(4 * SHEET_SIZE, len(dataset)), dtype=int)
        samples = [dataset[index, index] for index in indices.tolist()]  # each its own seed
        samples.sort(key=lambda sample: not sample["data_samples"].erased.any())
        batch = model.data_preprocessor(collate(samples[:SHEET_SIZE]))
        erased, hidden = erase(batch["inputs"], batch["data_samples"].erased)
        pixels = model.data_preprocessor.to_pixels(erased).round().clamp(0, 255).byte()
        crops = pixels.permute(0, 2, 3, 1).contiguous().cpu().numpy()
        tiles = [draw_heat(crop, None, "erased crop") for crop in crops]
        for timing in ("before", "after"):
            with runner.precision.autocast():
                maps = model.pose.visible_map(batch["inputs"], erased, hidden, timing)
            pairs = zip(crops, maps[:, 0].cpu().numpy(), strict=True)
            tiles += [draw_heat(crop, heat, f"{timing} erasing") for crop, heat in pairs]
        self._save(runner, tile(tiles, columns=len(crops)), "heatmaps.png")

    @master_only
    def _after_epoch(self, runner: Any, mode: str = "") -> None:
        metrics = getattr(runner, f"{mode}_evaluator").metrics if mode != "train" else []
        if not (matches := next((own.matches for own in metrics if hasattr(own, "matches")), None)):
            return
        spread = matches[:: max(1, len(matches) // SHEET_SIZE)][:SHEET_SIZE]
        self._save(runner, tile([_strip(*pair) for pair in spread], columns=1), "matches.png")
        for number, (query, nearest) in enumerate(matches[:: self.interval] if self.enable else []):
            strip = _strip(query, nearest)
            if self.out_dir:
                name = f"{number:05}_{Path(query['img_path']).stem[:50]}_matches.jpg"
                save_image(strip, Path(self.out_dir, name))
            if self.show:
                runner.visualizer.show(strip[..., ::-1], wait_time=self.wait_time)

    @master_only
    def after_run(self, runner: Any) -> None:
        if places := [*self._sheets, *filter(None, [self.out_dir])]:
            say(f"Pictures: {' and '.join(places)}")


def _strip(query: dict[str, Any], nearest: list[dict[str, Any]]) -> np.ndarray:
    images = [read_photo(crop["img_path"]) for crop in (query, *nearest)]
    return draw_matches(images, [crop["person"] for crop in (query, *nearest)])
