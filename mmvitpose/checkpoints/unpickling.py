"""Read the weights in files that also hold their framework's objects, and run none of them."""

import pickle
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.serialization import get_unsafe_globals_in_checkpoint, safe_globals


class _Inert:
    """Takes the place of any class or function that the file names, and only keeps what it gets."""

    state: Any = None

    def __init__(self, *args: Any) -> None:
        self.args = args

    def __setstate__(self, state: Any) -> None:
        self.state = state


# mmpose stores its dataset's colours and sigmas as arrays. NumPy's own constructors are never
# handed to the file, because they would take its bytes as object pointers.
class _Array(_Inert):
    def rebuild(self) -> np.ndarray:
        _, shape, dtype, is_fortran, data = self.state
        return _numbers(dtype, data).reshape(shape, order="F" if is_fortran else "C").copy()


class _Scalar(_Inert):
    def rebuild(self) -> np.generic:
        return _numbers(*self.args)[0]


def _numbers(dtype: _Inert, data: bytes) -> np.ndarray:
    return np.frombuffer(data, f"{dtype.state[1]}{dtype.args[0]}")  # refuses objects


def _empty_dict(*args: object) -> dict:
    """A mapping that the file fills afterwards, which PyTorch allows only for a real dict."""
    return {}


_STAND_INS: dict[str, Any] = {
    "collections.defaultdict": _empty_dict,
    **{f"numpy.{core}.multiarray._reconstruct": _Array for core in ("core", "_core")},
    **{f"numpy.{core}.multiarray.scalar": _Scalar for core in ("core", "_core")},
}


def safe_load(path: Path, map_location: Any = "cpu") -> Any:
    """Tensors, arrays and plain data from a PyTorch file. Entries of any other type are dropped."""
    names = {*_STAND_INS, "numpy.ndarray", "numpy.dtype"}
    if zipfile.is_zipfile(path):  # files from before PyTorch 1.6 cannot be listed
        names.update(get_unsafe_globals_in_checkpoint(path))
    with safe_globals([(_STAND_INS.get(name, _Inert), name) for name in names]):
        content = torch.load(path, map_location=map_location, weights_only=True)
    _settle(content, set())
    return content


class _Buffer(_Inert):
    """An array, from pickle's protocol 5 on."""

    def rebuild(self) -> np.ndarray:
        data, dtype, shape, order = self.args
        return _numbers(dtype, data).reshape(shape, order=order).copy()


class _ArrayUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == ("_codecs", "encode"):  # how protocol 2 stores bytes
            return lambda text, _: text.encode("latin1")
        known = dict(OrderedDict=_empty_dict, _frombuffer=_Buffer)
        # A new class each time, because a file can set attributes on what it names.
        kind = known.get(name) or _STAND_INS.get(f"{module}.{name}", _Inert)
        return type(name, (kind,), {}) if isinstance(kind, type) else lambda *args: {}


def safe_unpickle(path: Path) -> dict[str, Any]:
    """detectron2's `.pkl` files, which hold arrays under `model`. Or a PyTorch file so named."""
    if zipfile.is_zipfile(path):
        return safe_load(path)
    with path.open("rb") as file:
        content = _ArrayUnpickler(file).load()
    _settle(content, set())
    arrays = content.get("model", content).items()
    return {
        "model": {key: torch.from_numpy(own) for key, own in arrays if isinstance(own, np.ndarray)}
    }


def _settle(container: Any, seen: set[int]) -> None:
    """Turn stand-ins for numbers into arrays, and remove the others."""
    if not isinstance(container, dict | list) or id(container) in seen:
        return
    seen.add(id(container))
    entries = container.items() if isinstance(container, dict) else enumerate(container)
    for key, item in reversed(list(entries)):
        if isinstance(item, _Array | _Scalar | _Buffer):
            try:
                container[key] = item.rebuild()
            except (TypeError, ValueError):
                del container[key]
        elif item is _Inert or isinstance(item, _Inert):
            del container[key]
        else:
            _settle(item, seen)
