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
