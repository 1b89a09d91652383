"""Show what a pose model attended to: pictures, and a page to explore."""

import argparse
import math
import os
import zlib
from pathlib import Path
from typing import TYPE_CHECKING

from mmvitpose.cli.options import add_cfg_options
from mmvitpose.errors import InputError

if TYPE_CHECKING:
    from mmvitpose.explanation import Explanation, Query

MAX_BOXES = 50  # each adds megabytes to the page


def _path(text: str) -> Path:
    return Path(os.path.expanduser(text))


def _threshold(text: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not 0 <= value < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a weight from 0 to below 1")
    return value


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("checkpoint", help="a file, a work folder, a URL or hf://OWNER/NAME")
    add("image", type=_path)
    add(
        "--out-dir", metavar="D", type=_path, required=True, help="folder for the pictures and page"
    )
    add("--config", help="needed for a checkpoint that is not ours")
    add(
        "--box",
        metavar=("LEFT", "TOP", "RIGHT", "BOTTOM"),
        type=float,
        nargs=4,
        action="append",
        help="one person, in pixels; repeat for more (default: the image is one crop)",
    )
    add("--keypoints", metavar="NAME", nargs="+", action="extend", help="default: all")
    add(
        "--point",
        metavar=("X", "Y"),
        type=float,
        nargs=2,
        action="append",
        help="any pixel of the image; repeat for more",
    )
    add(
        "--area",
        choices=["dependency", "affected", "both"],
        default="dependency",
        help="where a point drew from (the default), or which places drew on it",
    )
    add("--layers", choices=["last", "all"], default="last", help="default: last")
    add("--threshold", metavar="T", type=_threshold, default=0.0, help="hide weights up to T")
    add("--dataset", metavar="NAME", help="which of a model's datasets (default: the first)")
    add_cfg_options(parser)


def run(args: argparse.Namespace) -> None:
    if len(args.box or []) > MAX_BOXES:
        raise InputError(f"One page holds at most {MAX_BOXES} boxes. Explain them in parts.")

    from mmengine.device import get_device
    from mmengine.logging import MMLogger

    from mmvitpose.console import quieten, say
    from mmvitpose.explanation import AREAS
    from mmvitpose.inference import explain, init_model
    from mmvitpose.inference.crops import as_pixels
    from mmvitpose.visualization import draw_areas, save_image, save_page

    quieten(MMLogger.get_current_instance(), is_main_process=True)
    pixels, options = as_pixels(args.image), dict(args.cfg_options)
    model = init_model(args.config, args.checkpoint, get_device(), options, args.dataset)
    explanations = explain(model, pixels, args.box)
    queries = _queries(explanations, args.keypoints or [], args.point or [])

    # The image's suffix stays in the names, or a.jpg and a.png would overwrite each other's.
    folder, name = args.out_dir, _shortened(args.image.name)
    areas = AREAS if args.area == "both" else [args.area]
    for number, (explanation, own) in enumerate(zip(explanations, queries, strict=True), start=1):
        box = f".box{number}" if len(explanations) > 1 else ""
        for area in areas if own else []:
            sheets = draw_areas(explanation, area, own, args.layers == "all", args.threshold)
            for index, sheet in enumerate(sheets):
                path = folder / f"{name}{box}.{area}{index + 1 if index else ''}.jpg"
                save_image(sheet, path)
                say(f"Picture: {path}")
    page, first = folder / f"{name}.html", args.keypoints and args.keypoints[0]
    save_page(explanations, page, args.image.name, areas[0], args.threshold, first)
    say(f"Page: {page}")


def _shortened(name: str) -> str:
    """Leave room for our endings within a file name's 255 bytes."""
    encoded = os.fsencode(name)
    return name if len(encoded) <= 200 else f"{name[:45]}-{zlib.crc32(encoded):08x}"


def _queries(
    explanations: list["Explanation"], names: list[str], points: list[list[float]]
) -> list[list["Query"]]:
    """What to draw in each crop. A point is drawn in those that hold it."""
    import numpy as np

    if not (names or points):  # every keypoint, and two other places for contrast
        shares = np.random.default_rng(0).uniform(0.1, 0.9, (2, 2))
        return [
            [*each.names, *(each.corners[0] + shares * np.ptp(each.corners, axis=0))]
            for each in explanations
        ]
    homeless = [point for point in points if not any(each.contains(point) for each in explanations)]
    explanations[0].locate([*names, *homeless])  # refuses them before anything is written
    return [[*names, *filter(each.contains, points)] for each in explanations]
