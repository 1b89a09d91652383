"""Serve two compiled modules that mmpose imports and that pip cannot provide."""

import sys
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType


class StandIn(MetaPathFinder, Loader):
    """Answer an import of `name` with the module `source`."""

    def __init__(self, name: str, source: str) -> None:
        self.name = name
        self.source = source

    def find_spec(
        self, fullname: str, path: object = None, target: object = None
    ) -> ModuleSpec | None:
        return ModuleSpec(fullname, self) if fullname == self.name else None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[self.name] = import_module(self.source)


def install() -> None:
    # First in line: the real one is built for NumPy 1 and fails on import.
    sys.meta_path.insert(0, StandIn("xtcocotools._mask", "pycocotools._mask"))
    # Last in line: a full mmcv's own operators are found before it.
    sys.meta_path.append(StandIn("mmcv._ext", "mmvitpose.compat.mmcv_ops"))
