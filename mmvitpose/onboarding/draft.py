"""A config that is being written, as text that a person can read."""

import math
import textwrap
from dataclasses import dataclass, field
from typing import Any

from mmengine.config import Config

from mmvitpose.config import read_config, set_epochs
from mmvitpose.config.tree import as_list, inert
from mmvitpose.errors import InputError

_WIDTH = 100


def literal(value: Any, indent: int = 0, used: int = 0) -> str:
    """Python for plain data, on one line if that fits after `used` characters."""
    if not isinstance(value, dict | list | tuple):
        return inert(repr(value))
    if isinstance(value, dict):
        start, end = "dict(", ")"
        items = [f"{key}={literal(own, indent + 4, len(key) + 1)}" for key, own in value.items()]
    else:
        start, end = "[]" if isinstance(value, list) else "()"
        items = [literal(own, indent + 4) for own in value]
    line = start + ", ".join(items) + "," * (start == "(" and len(items) == 1) + end
    if "\n" not in line and indent + used + len(line) < _WIDTH:
        return line
    rows: list[str] = []
    for item in items:
        if rows and start == "[" and indent + len(rows[-1]) + len(item) + 6 < _WIDTH:
            rows[-1] += f" {item},"
        else:
            rows.append(f"{item},")
    return "\n".join([start, *(" " * (indent + 4) + row for row in rows), " " * indent + end])


@dataclass
class Draft:
    """`notes` are printed, and may hold the user's text. Comments may not."""

    base: str
    lines: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @classmethod
    def on(cls, name: str, *model_types: str) -> "Draft":
        draft = cls(f"mmvitpose::{name.removesuffix('.py')}.py")
        model = draft.config.model
        if (
            model.type not in model_types
            or model.get("distiller")
            or "datasets" in draft.config.train_dataloader.dataset
        ):
            raise InputError(
                f"`--model {name}` cannot learn these labels. Name a plain {model_types[0]} config."
            )
        return draft

    @property
    def config(self) -> Config:
        return read_config(self.base)

    def comment(self, text: str) -> None:
        self.lines += [
            "",
            *textwrap.wrap(text, _WIDTH, initial_indent="# ", subsequent_indent="# "),
        ]

    def assign(self, name: str, value: Any) -> None:
        self.lines.append(f"{name} = {literal(value, used=len(name) + 3)}")

    def datasets(self, shared: dict[str, Any], own: dict[str, dict[str, Any]], batch: int) -> None:
        self.assign("_data", shared)
        for split in ("train", "val", "test"):
            options = "".join(
                f", {key}={literal(value)}" for key, value in own.get(split, {}).items()
            )
            size = f"batch_size={batch}, " * (split == "train")
            start, inner = f"{split}_dataloader = dict(", f"{size}dataset=dict(_data{options})"
            fits = len(start + inner) < _WIDTH
            self.lines.append(f"{start}{inner})" if fits else f"{start}\n    {inner}\n)")

    def schedule(self, samples: int, seen: float, batch: int) -> None:
        """For as many epochs as it takes to have `seen` that many samples."""
        config, epochs = self.config, max(1, math.ceil(seen / samples))
        set_epochs(config, epochs)
        self.comment("`--epochs N` stretches all of this.")
        self.assign("train_cfg", dict(max_epochs=epochs, val_interval=math.ceil(epochs / 5)))
        schedulers = as_list(config.to_dict()["param_scheduler"])
        rounded = [
            {
                k: round(v, 4) if isinstance(v, float) and k in ("begin", "end") else v
                for k, v in own.items()
            }
            for own in schedulers
        ]
        self.assign("param_scheduler", rounded)
        self.notes.append(
            f"Model: {self.base.partition('::')[2]}, for {epochs} epochs at a batch of {batch}."
        )

    def text(self) -> str:
        return "\n".join([f"_base_ = {literal(self.base)}", *self.lines, ""])
