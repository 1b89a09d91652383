"""Turn what a constructor raises into a message about the config key that caused it."""

import inspect
import re
from collections.abc import Iterator
from contextlib import contextmanager

from mmengine.config import Config
from mmengine.logging import MMLogger
from mmengine.registry import Registry

from mmvitpose import registry
from mmvitpose.config.tree import nested_dicts
from mmvitpose.errors import CONTENT_ERRORS, InputError, is_disk_fault, is_out_of_memory, suggestion


@contextmanager
def blamed_on(config: Config, *sections: str) -> Iterator[None]:
    """Wrap the building of `sections`, or of all the config. The traceback goes to the log file."""
    try:
        yield
    except InputError:
        raise
    except (*CONTENT_ERRORS, OSError) as error:
        if is_out_of_memory(error) or is_disk_fault(error):
            raise
        if (logger := MMLogger.get_current_instance()).log_file:
            logger.info("While building from the config:", exc_info=error)
        raise InputError(_explain(config, sections, error)) from error


def _explain(config: Config, sections: tuple[str, ...], error: Exception) -> str:
    entries = [pair for name in sections or config for pair in nested_dicts(config.get(name), name)]
    classes: dict[str, type] = {}
    for node in vars(registry).values():
        if isinstance(node, Registry):
            classes |= registry.registered_classes(node)
    if unknown := re.search(r"unexpected keyword argument '(\w+)'", str(error)):
        for path, entry in entries:
            options = _options(classes.get(str(entry.get("type")).rpartition(".")[2]))
            if unknown[1] in entry and unknown[1] not in options:
                known = options | entry.keys() - {unknown[1]}
                return f"Unknown config key `{path}.{unknown[1]}`.{suggestion(unknown[1], known)}"
    if unknown := re.search(r"([\w.]+) is not in the .* registry", str(error)):
        for path, entry in entries:
            if entry.get("type") == unknown[1]:
                hint = suggestion(unknown[1], classes) or " Your own class needs `custom_imports`."
                return f"Unknown type `{unknown[1]}` in `{path}`.{hint}"
    names = "'s " + " or ".join(f"`{name}`" for name in sections) if sections else ""
    return f"Cannot use the config{names}: {type(error).__name__}: {error}"


def _options(cls: type | None) -> set[str]:
    """The arguments of a class, and of the bases to which it passes the rest."""
    names: set[str] = set()
    for base in getattr(cls, "__mro__", ()):
        parameters = inspect.signature(base.__init__).parameters
        names |= parameters.keys() - {"self"}
        if all(parameter.kind is not parameter.VAR_KEYWORD for parameter in parameters.values()):
            break
    return names
