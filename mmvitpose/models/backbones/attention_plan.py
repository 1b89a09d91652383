from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from mmvitpose.errors import InputError


@dataclass(frozen=True)
class AttentionPlan:
    """Which attention each block of a ViT has. The default is full attention in all of them."""

    window: tuple[int, int] | None  # rows and columns of tokens
    shift: bool  # in every second block
    pool: bool
    full_blocks: tuple[int, ...]  # those without windows
    relative: bool

    @classmethod
    def from_config(
        cls,
        depth: int,
        window: int | Sequence[int] | None = None,
        shift: bool = False,
        pool: bool = False,
        full_blocks: int | Sequence[int] = (),
        relative: bool = False,
    ) -> Self:
        """A number for `full_blocks` spaces that many evenly, ending with the last block."""
        if window is None and (shift or pool or full_blocks):
            raise InputError("Attention's `shift`, `pool` and `full_blocks` need a `window`.")
        if isinstance(full_blocks, int):
            count = min(full_blocks, depth)
            full_blocks = [depth * (part + 1) // count - 1 for part in range(count)]
        if any(index not in range(depth) for index in full_blocks):
            raise InputError(f"Attention's `full_blocks` are 0 to {depth - 1}, not {full_blocks}.")
        return cls(_pair(window), bool(shift), bool(pool), tuple(full_blocks), bool(relative))

    @property
    def needs_grid(self) -> bool:
        return self.window is not None or self.relative


def _pair(window: int | Sequence[int] | None) -> tuple[int, int] | None:
    if window is None:
        return None
    sides = list(window) if isinstance(window, Sequence) else [window, window]
    if len(sides) != 2 or not all(type(side) is int and side > 0 for side in sides):
        raise InputError(f"Attention's `window` is (rows, columns) in tokens, not {window!r}.")
    return sides[0], sides[1]
