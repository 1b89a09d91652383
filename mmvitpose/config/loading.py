"""From a config file to the settings of a run, in which every key means something."""

import re
import sys
import traceback
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from mmengine.config import Config
from mmengine.utils import import_modules_from_strings

from mmvitpose.compat.patches import INSTALLED_CONFIGS
from mmvitpose.config.overrides import move_data
from mmvitpose.config.tree import as_list, nested_dicts
from mmvitpose.errors import InputError, suggestion
from mmvitpose.limits import MAX_INPUT_SIDE, MIN_INPUT_SIDE

SETTINGS = {
    *("model", "model_wrapper_cfg", "find_unused_parameters", "sync_bn"),
    *("precision", "compile", "activation_checkpointing"),
    *(f"{split}_{part}" for split in ("train", "val", "test") for part in ("dataloader", "cfg")),
    *("val_evaluator", "test_evaluator", "data_root"),
    *("optim_wrapper", "param_scheduler", "auto_scale_lr"),
    *("default_hooks", "custom_hooks", "visualizer", "log_level", "log_processor"),
    *("default_scope", "custom_imports", "env_cfg", "launcher", "randomness"),
    *("work_dir", "experiment_name", "load_from", "resume"),
}
# mmengine reads these with `.get`, so a misspelt key in them would do nothing.
_SECTION_KEYS = {
    "auto_scale_lr": {"base_batch_size", "enable"},
    "env_cfg": {"cudnn_benchmark", "mp_cfg", "dist_cfg", "resource_limit"},
}
_CROPS = ("UDPCrop", "RandomCropAndMirror", "ResizePerson", "RandomMixedCrop")
_UNUSED_IN_MMPOSE = {"backend_args"}  # its default_runtime.py sets this, and nothing reads it


def read_config(source: str | Path | Config) -> Config:
    """A config file, or an installed config by its name, without its helper variables."""
    config = source if isinstance(source, Config) else read_file(_find(str(source)))
    code = re.sub(r"#.*", "", config.text or "")
    settings = {
        key: value
        for key, value in config.to_dict().items()
        if key in SETTINGS or not _is_helper(key, code)
    }
    if _is_data_root_a_helper(code):
        settings.pop("data_root", None)
    if not settings.get("model"):
        raise InputError(f"The config {config.filename} defines no `model`.")
    # Formatting with yapf takes a second each time mmengine prints the config.
    return Config(settings, config.text, config.filename, format_python_code=False)


def resolve_config(config: Config, options: Mapping[str, Any] | None = None) -> Config:
    """Merge `--cfg-options`, refuse unknown keys, and fill in what follows from other keys."""
    _unsize_crops(config)
    for key, value in (options or {}).items():
        try:
            config.merge_from_dict({key: value})
        except (AttributeError, KeyError, TypeError) as error:
            raise InputError(f"Cannot set `{key}` in the config: {error}") from error
    _check_keys("", config, SETTINGS)
    if any(key.startswith("custom_imports") for key in options or {}):
        try:  # mmengine imports only those that the file names
            import_modules_from_strings(**config.custom_imports)
        except (ImportError, TypeError) as error:
            raise InputError(f"Cannot use `custom_imports`: {error}") from error
    for section, known in _SECTION_KEYS.items():
        _check_keys(f"{section}.", config.get(section) or {}, known)

    if data_root := config.pop("data_root", None):
        move_data(config, data_root)
    _check_pipelines(config)
    _size_crops(config)
    config.default_scope = "mmvitpose"  # which also holds all of mmpose's names
    return config


def _find(name: str) -> Path:
    path = Path(name).expanduser()
    for candidate in (path, INSTALLED_CONFIGS / name.removeprefix("mmvitpose::")):
        if candidate.is_file():
            return candidate
    installed = [file.name for file in INSTALLED_CONFIGS.glob("*.py")]
    raise InputError(f"The config {name} does not exist.{suggestion(path.name, installed)}")


def read_file(path: Path) -> Config:
    if (folder := str(path.resolve().parent)) not in sys.path:
        sys.path.append(folder)  # `custom_imports` may name a file beside the config
    try:
        return Config.fromfile(path)
    except Exception as error:  # a config is a program, and can raise anything
        cause = error.__cause__ or error
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == str(path.absolute())]
        where = f", line {lines[-1]}" if lines else ""
        raise InputError(
            f"Cannot read the config {path}{where}: {type(cause).__name__}: {cause}"
        ) from error


def _is_helper(name: str, code: str) -> bool:
    """Whether the config's code reads this variable, as opposed to only setting it."""
    is_read = re.search(rf"(?<![\w'\"/]){re.escape(name)}\b(?!\s*=[^=]|[/'\"])", code)
    return bool(is_read) or name.startswith("_") or name in _UNUSED_IN_MMPOSE


def _is_data_root_a_helper(code: str) -> bool:
    """mmpose's configs set it once and hand it to their datasets. Elsewhere it is a setting."""
    handed_on = re.search(r"data_root\s*=[^,\n]*\bdata_root\b", code)
    return bool(handed_on) and len(re.findall(r"^data_root\s*=", code, re.MULTILINE)) == 1


def _check_pipelines(config: Config) -> None:
    for path, entry in nested_dicts(config):
        steps = [
            str(step.get("type")).rpartition(".")[2]
            for _, step in nested_dicts(entry.get("pipeline"))
        ]
        if "UDPCrop" in steps and "RandomFlip" in steps[steps.index("UDPCrop") :]:
            raise InputError(
                f"In `{path}.pipeline`, RandomFlip would flip the crop and not its labels. "
                "Move it before UDPCrop, or use RandomMirror."
            )
        if "GenerateTarget" in steps and "PackCrop" in steps:
            raise InputError(
                f"In `{path}.pipeline`, PackCrop would drop GenerateTarget's result. Remove "
                "GenerateTarget and set the head's `sigma`, or end with PackPoseInputs."
            )


def _check_keys(prefix: str, section: Any, known: set[str]) -> None:
    for key in section:
        if key not in known:
            raise InputError(f"Unknown config key `{prefix}{key}`.{suggestion(key, known)}")


def _crops(config: Config) -> Iterator[dict]:
    for _, transform in nested_dicts(config):
        if str(transform.get("type")).removeprefix("mmvitpose.") in _CROPS:
            yield transform


def _size_crops(config: Config) -> None:
    size = config.model.get("backbone", {}).get("img_size") or (256, 192)
    if not isinstance(size, list | tuple) or len(size) != 2:
        raise InputError(f"`model.backbone.img_size` must be (height, width), not {size!r}.")
    _check_input_size("model.backbone.img_size", size)
    for transform in _crops(config):
        transform.setdefault("input_size", (size[1], size[0]))
        _check_input_size("input_size", transform["input_size"])


def _check_input_size(key: str, size: Any) -> None:
    low, high = MIN_INPUT_SIDE, MAX_INPUT_SIDE
    if not all(type(side) is int and low <= side <= high for side in as_list(size) or [0]):
        raise InputError(f"`{key}` takes whole numbers from {low} to {high}, not {size!r}.")


def _unsize_crops(config: Config) -> None:
    """A saved config has its crops' size filled in. They must still follow another `img_size`."""
    size = as_list(config.model.get("backbone", {}).get("img_size"))
    for transform in _crops(config):
        if size and as_list(transform.get("input_size")) == size[::-1]:
            del transform["input_size"]
