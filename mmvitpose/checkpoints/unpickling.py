"""`torch.load(weights_only=True)` for files that also hold their framework's objects."""

import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.serialization import get_unsafe_globals_in_checkpoint, safe_globals


class _Inert:
    """Takes the place of any class or function that the file names, and does nothing."""

    def __init__(self, *args: object) -> None:
        pass

    def __setstate__(self, state: object) -> None:
        pass


def _empty_dict(*args: object) -> dict:
    """A mapping that the file fills afterwards, which PyTorch allows only for a real dict."""
    return {}


# mmpose stores its dataset's colours and sigmas as arrays. Object arrays stay refused.
_NUMPY = {
    "numpy.ndarray": np.ndarray,
    "numpy.dtype": np.dtype,
    **{
        f"numpy.{core}.multiarray._reconstruct": np.empty(0).__reduce__()[0]
        for core in ("core", "_core")
    },
    **{f"numpy.{core}.multiarray.scalar": np.int8(0).__reduce__()[0] for core in ("core", "_core")},
}
_DTYPES = [type(np.dtype(code)) for code in np.typecodes["AllInteger"] + "efd?U"]
_HARMLESS: dict[str, Any] = {**_NUMPY, "collections.defaultdict": _empty_dict}


def safe_load(path: Path, map_location: Any = "cpu") -> Any:
    """Tensors, arrays and plain data from a PyTorch file. Entries of any other type are dropped."""
    names = {*_HARMLESS}
    if zipfile.is_zipfile(path):  # files from before PyTorch 1.6 cannot be listed
        names.update(get_unsafe_globals_in_checkpoint(path))
    with safe_globals([*_DTYPES, *((_HARMLESS.get(name, _Inert), name) for name in names)]):
        content = torch.load(path, map_location=map_location, weights_only=True)
    _drop_inert(content, set())
    return content


def _drop_inert(value: Any, seen: set[int]) -> None:
    if isinstance(value, dict) and id(value) not in seen:
        seen.add(id(value))
        for key, item in list(value.items()):
            if item is _Inert or isinstance(item, _Inert):
                del value[key]
            else:
                _drop_inert(item, seen)
