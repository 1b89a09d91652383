"""Find the weights file behind what a user names: a file, a folder, `hf://OWNER/NAME` or a URL."""

import hashlib
from pathlib import Path
from typing import Any
from urllib.parse import urlparse

import torch

from mmvitpose.errors import InputError

HUB_PREFIX = "hf://"
HUB_SETTINGS = ("config.json", "preprocessor_config.json")
HUB_WEIGHTS = ("model.safetensors", "pytorch_model.bin")


def locate(source: str | Path) -> Path:
    """A local file, downloaded first if need be."""
    name = str(source)
    if name.startswith(HUB_PREFIX):
        return _from_hub(name.removeprefix(HUB_PREFIX))
    if name.startswith(("https://", "http://")):
        return _from_url(name)
    path = Path(name).expanduser()
    if path.name == "last_checkpoint" and path.is_file():
        path = path.parent
    if path.is_dir():
        return _from_folder(path)
    if not path.is_file():
        raise InputError(f"The checkpoint {name} does not exist.")
    return path


def is_onnx(source: str | Path | None) -> bool:
    return str(source).lower().endswith(".onnx")


def latest_checkpoint(work_dir: Path) -> Path | None:
    """The file that `last_checkpoint` names, even if the folder has since been moved."""
    pointer = work_dir / "last_checkpoint"
    if not pointer.is_file():
        return None
    return work_dir / Path(pointer.read_text("utf-8").strip()).name


def _from_folder(folder: Path) -> Path:
    for path in (latest_checkpoint(folder), *(folder / name for name in HUB_WEIGHTS)):
        if path and path.is_file():
            return path
    raise InputError(
        f"{folder} is neither a work folder with a checkpoint nor a saved Hugging Face model. "
        "Name the checkpoint file."
    )


def _from_hub(name: str) -> Path:
    """For OWNER/NAME, or OWNER/NAME@REVISION."""
    from huggingface_hub import errors, hf_hub_download, try_to_load_from_cache

    repository, _, revision = name.partition("@")
    pinned: dict[str, Any] = dict(revision=revision) if revision else {}

    def fetch(file: str) -> Path | None:
        try:
            return Path(hf_hub_download(repository, file, **pinned))
        except errors.EntryNotFoundError as error:  # absent from the hub or, offline, the cache
            # Weights without their config would load with fewer checks.
            is_needed = file == "config.json" and isinstance(error, errors.LocalEntryNotFoundError)
            if is_needed and try_to_load_from_cache(repository, file, **pinned) is None:
                raise
            return None

    try:
        if weights := next(filter(None, map(fetch, HUB_WEIGHTS)), None):
            for file in HUB_SETTINGS:  # they land beside the weights
                fetch(file)
            return weights
        reason = f"the hub cannot be reached, or has no single {' or '.join(HUB_WEIGHTS)} there"
    except errors.GatedRepoError:
        reason = "it is gated, so accept its terms on the hub and run `hf auth login`"
    except errors.RepositoryNotFoundError:
        reason = "it does not exist, or is private and needs `hf auth login`"
    except Exception as error:  # the client raises its HTTP library's errors too
        reason = str(error).strip().partition("\n")[0].rstrip(".")
    raise InputError(
        f"Cannot download {HUB_PREFIX}{name}: {reason}. Check the name and the connection, "
        "or download the model elsewhere and name its folder."
    )


def _from_url(url: str) -> Path:
    # Different URLs often end in the same file name.
    name = f"{hashlib.sha256(url.encode()).hexdigest()[:12]}-{Path(urlparse(url).path).name}"
    path = Path(torch.hub.get_dir(), "checkpoints", name)
    if not path.exists():
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            torch.hub.download_url_to_file(url, str(path))
        except OSError as error:
            raise InputError(f"Cannot download {url}: {error}.") from error
    return path
