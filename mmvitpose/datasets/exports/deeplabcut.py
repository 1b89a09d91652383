"""DeepLabCut's `CollectedData` tables, of one animal or several."""

import csv
from collections import defaultdict
from pathlib import Path

import yaml

from mmvitpose.datasets.exports.labels import Export, Instance, Picture, Skeleton, point, reading
from mmvitpose.errors import InputError
from mmvitpose.files import read_lines

_EMPTY = ("", "nan", "na", "n/a", "null")
_HEADERS = ("scorer", "individuals", "bodyparts", "coords")


def read_table(path: Path) -> list[list[str]]:
    """From the row that starts with `bodyparts` or `individuals`. Empty if there is none."""
    lines = read_lines(path)
    for index, line in enumerate(lines[:20]):
        start = line.lstrip("\"'").lower()
        if header := next((own for own in _HEADERS[1:3] if start.startswith(own)), None):
            separator = start[len(header) :].lstrip("\"' ")[:1]
            rows = csv.reader(
                lines[index:],
                delimiter=separator if separator in (";", "\t", "|") else ",",
                skipinitialspace=True,
            )
            return [cells for row in rows if any(cells := [cell.strip() for cell in row])]
    return []


def read_deeplabcut(path: Path, export: Export) -> None:
    rows = read_table(path)
    headers = {row[0].lower(): row for row in rows[:3] if row[0].lower() in _HEADERS}
    axes = [own.lower() for own in headers["coords"]]
    if "likelihood" in axes:
        raise InputError(f"{path} holds a model's predictions. Name the `CollectedData` file.")
    owners = headers.get("individuals", ["animal"] * len(axes))
    columns: dict[tuple[str, str], dict[str, int]] = defaultdict(dict)
    for index, axis in enumerate(axes):
        if axis in ("x", "y"):
            key = owners[index], headers["bodyparts"][index]
            if columns[key].setdefault(axis, index) != index:
                raise InputError(f"{path} has two body parts named `{key[1]}`. Rename one.")
    for owner, name in columns:
        skeleton = export.skeletons.setdefault(_category(owner), Skeleton([], _links(path)))
        skeleton.names += [name] * (name not in skeleton.names)

    first = min(index for own in columns.values() for index in own.values())
    for row in rows[len(headers) :]:
        name = "/".join(row[:first]).replace("\\", "/")
        if len(row) > len(axes):
            raise InputError(
                f"{path}: the row of {name} has more cells than the header. With decimal commas, "
                "part the cells with semicolons."
            )
        row += [""] * (len(axes) - len(row))
        instances = {owner: Instance(_category(owner), {}) for owner, _ in columns}
        for (owner, part), own in columns.items():
            with reading(f"`{part}` of {name} in {path}", "a point"):
                if (empty := sum(row[own[axis]].lower() in _EMPTY for axis in "xy")) == 0:
                    instances[owner].points[part] = point(row[own["x"]], row[own["y"]])
            export.left_out["points with one coordinate"] += empty == 1
        video = Path(name).parent.name or path.parent.name
        export.pictures.append(
            Picture(name, path, [own for own in instances.values() if own.points], video=video)
        )


def _category(owner: str) -> str:
    return "landmarks" if owner == "single" else "animal"  # its name for `uniquebodyparts`


def _links(path: Path) -> list[list[str]]:
    """From the project's settings, which lie up to two folders above the table."""
    for folder in path.absolute().parents[:3]:
        if (file := folder / "config.yaml").is_file():
            try:
                return [
                    [str(one), str(other)]
                    for one, other in yaml.safe_load(file.read_bytes())["skeleton"]
                ]
            except (LookupError, TypeError, ValueError, yaml.YAMLError):
                break  # they are only drawn
    return []
