import copy
from dataclasses import dataclass
from pathlib import Path

from mmvitpose.datasets.exports.images import locate
from mmvitpose.datasets.exports.labels import Picture
from mmvitpose.errors import InputError


@dataclass(frozen=True)
class Request:
    """The arguments of `mmvitpose new`. Paths are absolute, so that the config works anywhere."""

    source: Path
    model: str | None = None
    images: Path | None = None
    category: str | None = None

    @property
    def root(self) -> Path:
        return self.source if self.source.is_dir() else self.source.parent

    @property
    def file(self) -> str:
        return "" if self.source.is_dir() else self.source.name

    def image_folder(self, pictures: list[Picture]) -> Path:
        """Labels in a folder that is named for them have their images beside that."""
        if self.images and not self.images.is_dir():
            raise InputError(f"The folder {self.images} does not exist.")
        is_apart = self.root.name.lower().startswith(("ann", "label", "json"))
        if self.images or not is_apart:
            return self.images or self.root
        missing = locate(list(map(copy.copy, pictures)), str(self.root))
        return self.root.parent if len(missing) == len(pictures) else self.root
