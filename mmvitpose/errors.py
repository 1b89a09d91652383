"""The one exception that a user's mistake raises, and helpers to word it."""

from collections.abc import Collection, Iterable, Sequence
from difflib import get_close_matches


class InputError(ValueError):
    """A file, option or config that cannot be used. The message names it and the fix."""


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence that proposes the closest known name, or nothing."""
    close = get_close_matches(name, list(known), n=1)
    return f" Did you mean `{close[0]}`?" if close else ""


def check_choice(what: str, value: object, choices: Collection[object]) -> None:
    if value not in list(choices):
        known = [str(choice) for choice in choices]
        raise InputError(f"{what} cannot be {value!r}. Choose one of: {', '.join(known)}.")


def first_few(items: Sequence[object], limit: int = 3) -> str:
    shown = ", ".join(map(str, items[:limit]))
    return shown if len(items) <= limit else f"{shown} and {len(items) - limit:,} more"
