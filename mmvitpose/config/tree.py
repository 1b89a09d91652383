from collections.abc import Iterator
from typing import Any

from mmengine.config import Config


def nested_dicts(value: Any, path: str = "") -> Iterator[tuple[str, dict]]:
    """Every dict in a config, with the dotted path that `--cfg-options` knows it by."""
    if isinstance(value, dict):
        yield path, value
    if isinstance(value, dict | Config | list | tuple):
        items = enumerate(value) if isinstance(value, list | tuple) else value.items()
        for key, item in list(items):
            yield from nested_dicts(item, f"{path}.{key}".lstrip("."))


def as_list(value: Any) -> list:
    """Config entries such as `param_scheduler` hold one dict, several or none."""
    return list(value) if isinstance(value, list | tuple) else [value] if value else []


def crop_size(loader: Any) -> tuple[int, int] | None:
    """The (width, height) that a data loader's pipeline ends at."""
    sizes = [entry["input_size"] for _, entry in nested_dicts(loader) if "input_size" in entry]
    return (sizes[-1][0], sizes[-1][1]) if sizes else None


def inert(code: str) -> str:
    """Escape the `{{` in string literals, where mmengine would put in variables as it reads."""
    return code.replace("{{", r"\x7b\x7b")
