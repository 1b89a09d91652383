"""Patches to mmengine and mmpose. Each is applied when its module is imported."""

from pathlib import Path
from types import ModuleType
from typing import Any

from mmvitpose.compat.on_import import when_imported

INSTALLED_CONFIGS = Path(__file__).parents[1] / ".mim" / "configs"


def install() -> None:
    when_imported("mmengine.config.config", _resolve_our_base_configs)
    when_imported("mmengine.runner.checkpoint", _read_checkpoints_safely)
    when_imported("mmpose.visualization.opencv_backend_visualizer", _draw_circles_on_numpy_2)


def _resolve_our_base_configs(module: ModuleType) -> None:
    """Allow `_base_ = "mmvitpose::NAME.py"`. mmengine knows only its own list of packages."""
    stock = module.Config._get_cfg_path

    def get_cfg_path(cfg_path: str, filename: str) -> tuple[str, str | None]:
        package, _, name = cfg_path.partition("::")
        if package == "mmvitpose":
            return str(INSTALLED_CONFIGS / name), package
        return stock(cfg_path, filename)

    module.Config._get_cfg_path = staticmethod(get_cfg_path)


def _read_checkpoints_safely(module: ModuleType) -> None:
    """Let mmpose's own tools read what they wrote, which `torch.load` now refuses."""

    def load_from_local(filename: str, map_location: Any) -> Any:
        from mmvitpose.checkpoints.unpickling import safe_load

        return safe_load(Path(filename).expanduser(), map_location)

    module.CheckpointLoader.register_scheme("", load_from_local, force=True)


def _draw_circles_on_numpy_2(module: ModuleType) -> None:
    """mmpose's visualiser calls `int` on a radius of shape (1,), which NumPy 2.4 refuses."""
    stock = module.OpencvBackendVisualizer.draw_circles

    def draw_circles(self: Any, center: Any, radius: Any, *args: Any, **options: Any) -> Any:
        if self.backend == "opencv" and hasattr(radius, "item"):
            radius = radius.item()
        return stock(self, center, radius, *args, **options)

    module.OpencvBackendVisualizer.draw_circles = draw_circles
