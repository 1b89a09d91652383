"""Make mmengine find our configs, and read checkpoints under current PyTorch."""

import sys
from collections.abc import Callable
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

INSTALLED_CONFIGS = Path(__file__).parents[1] / ".mim" / "configs"


class _PatchOnImport(MetaPathFinder):
    def __init__(self, name: str, patch: Callable[[ModuleType], None]) -> None:
        self.name = name
        self.patch = patch

    def find_spec(
        self, fullname: str, path: Any = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if fullname != self.name:
            return None
        spec: Any = PathFinder.find_spec(fullname, path)
        execute = spec.loader.exec_module

        def execute_and_patch(module: ModuleType) -> None:
            execute(module)
            self.patch(module)

        spec.loader.exec_module = execute_and_patch
        return spec


def _when_imported(name: str, patch: Callable[[ModuleType], None]) -> None:
    """Patch a module without paying for its import now."""
    if name in sys.modules:
        patch(sys.modules[name])
    else:
        sys.meta_path.insert(0, _PatchOnImport(name, patch))


def resolve_our_base_configs() -> None:
    """Allow `_base_ = "mmvitpose::NAME.py"`. mmengine knows only its own list of packages."""

    def patch(module: ModuleType) -> None:
        stock = module.Config._get_cfg_path

        def get_cfg_path(cfg_path: str, filename: str) -> tuple[str, str | None]:
            package, _, name = cfg_path.partition("::")
            if package == "mmvitpose":
                return str(INSTALLED_CONFIGS / name), package
            return stock(cfg_path, filename)

        module.Config._get_cfg_path = staticmethod(get_cfg_path)

    _when_imported("mmengine.config.config", patch)


def read_checkpoints_safely() -> None:
    """Let mmpose's own tools read what they wrote, which `torch.load` now refuses."""

    def patch(module: ModuleType) -> None:
        def load_from_local(filename: str, map_location: Any) -> Any:
            from mmvitpose.checkpoints.unpickling import safe_load

            return safe_load(Path(filename).expanduser(), map_location)

        module.CheckpointLoader.register_scheme("", load_from_local, force=True)

    _when_imported("mmengine.runner.checkpoint", patch)
