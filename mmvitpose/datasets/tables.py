"""Label files with a row for each box."""

import math
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from mmvitpose.errors import InputError
from mmvitpose.files import read_lines
from mmvitpose.limits import MAX_LABEL_VALUE

_NUMBER = re.compile(r"[-+]?\d[\d.,]*(e[-+]?\d+)?", re.IGNORECASE)


def numbers(values: Iterable[Any]) -> list[float]:
    found = [float(own.replace(",", ".") if isinstance(own, str) else own) for own in values]
    if not math.hypot(*found) < MAX_LABEL_VALUE:
        raise ValueError("a coordinate is not finite, or far too large")
    return found


class Row(list[str]):
    where: str

    def numbers(self, first: int, last: int) -> list[float]:
        try:
            values = numbers(self[first:last])
        except ValueError:
            values = []
        if len(values) != last - first:
            columns = f"columns {first + 1} to {last}" if last > first + 1 else f"column {last}"
            raise InputError(f"{self.where} needs numbers in {columns}.")
        return values

    def whole(self, column: int) -> int:
        (value,) = self.numbers(column, column + 1)
        if not value.is_integer():
            raise InputError(f"{self.where} needs a whole number in column {column + 1}.")
        return int(value)


def read_rows(path: Path) -> Iterator[Row]:
    """Split at semicolons, tabs, commas or spaces. Titles above the first row are left out."""
    started, lines = False, read_lines(path)
    for line in lines:
        separator = next((own for own in ";\t," if own in line), None)
        row = Row(cell.strip(" \"'") for cell in line.split(separator))
        while row and not row[-1]:
            row.pop()
        started |= len(row) > 1 and bool(_NUMBER.fullmatch(row[0]))
        if started and row:
            row.where = f"{path}, in the row `{line[:60]}`,"
            yield row
    if len(lines) > 1 and not started:
        raise InputError(
            f"No row of {path} starts with a frame's number. One is `{lines[-1][:60]}`."
        )
