"""What the hooks that draw have in common."""

from pathlib import Path
from typing import Any

import numpy as np
from mmengine.dist import master_only
from mmengine.hooks import Hook
from torch import Tensor

from mmvitpose.console import say
from mmvitpose.visualization import save_image


class SheetHook(Hook):
    """Saves sheets in the work folder, and names them at the end."""

    priority = "LOW"

    def __init__(self) -> None:
        self._sheets: dict[str, None] = {}

    def save_sheet(self, runner: Any, sheet: np.ndarray, name: str) -> None:
        save_image(sheet, path := Path(runner.work_dir, name))
        self._sheets[str(path)] = None

    def places(self) -> list[str]:
        return list(self._sheets)

    @master_only
    def after_run(self, runner: Any) -> None:
        if places := self.places():
            say(f"Pictures: {' and '.join(places)}")


class PredictionHook(SheetHook):
    """With `enable`, every `interval`-th prediction goes to `out_dir` or, with `show`, a window."""

    def __init__(
        self,
        enable: bool = False,
        out_dir: str | None = None,
        interval: int = 1,
        show: bool = False,
        wait_time: float = 1.0,
    ) -> None:
        super().__init__()
        self.enable = enable
        self.out_dir = out_dir
        self.interval = interval
        self.show = show
        self.wait_time = wait_time

    def _after_iter(
        self,
        runner: Any,
        batch_idx: int,
        data_batch: Any = None,
        outputs: Any = None,
        mode: str = "",
    ) -> None:
        if mode != "train":
            self.after_predictions(runner, batch_idx, data_batch, outputs, mode)

    def after_predictions(
        self, runner: Any, batch_idx: int, data_batch: Any, outputs: Any, mode: str
    ) -> None:
        """After each batch of a validation or a test, which `mode` names."""

    def present(self, runner: Any, picture: np.ndarray, name: str | Path) -> None:
        if self.out_dir:
            save_image(picture, Path(self.out_dir, name))
        self.show_in_window(runner, picture)

    def show_in_window(self, runner: Any, picture: np.ndarray) -> None:
        if self.show:
            runner.visualizer.show(picture[..., ::-1], wait_time=self.wait_time)

    def places(self) -> list[str]:
        return [*super().places(), *filter(None, [self.out_dir])]


def spread_samples(dataset: Any, count: int) -> list[dict[str, Any]]:
    """Training samples from all over the dataset, augmented the same way at every call."""
    indices = np.linspace(0, len(dataset) - 1, min(count, len(dataset)), dtype=int)
    return [dataset[index, index] for index in indices.tolist()]


def as_pictures(model: Any, images: Tensor) -> list[np.ndarray]:
    """The model's normalised input, as 8-bit BGR."""
    pixels = model.data_preprocessor.to_pixels(images).round().clamp(0, 255).byte()
    return list(pixels.permute(0, 2, 3, 1).contiguous().cpu().numpy())
