"""Show what a model attended to: pictures, and a page to explore."""

import argparse
import math
import os
import zlib
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mmvitpose.cli.options import add_model_arguments, user_path
from mmvitpose.errors import InputError

if TYPE_CHECKING:
    from mmvitpose.explanation import Explanation, Query

MAX_BOXES = 50  # each adds megabytes to the page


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
    add_model_arguments(parser)
    add("image", type=user_path)
    add(
        "--out-dir",
        metavar="D",
        type=user_path,
        required=True,
        help="folder for the pictures and page",
    )
    add(
        "--box",
        metavar=("LEFT", "TOP", "RIGHT", "BOTTOM"),
        type=float,
        nargs=4,
        action="append",
        help="one person or region, in pixels; repeat for more (default: the image is one crop)",
    )
    add(
        "--keypoints",
        "--classes",
        metavar="NAME",
        nargs="+",
        action="extend",
        help="default: all keypoints, or the largest classes",
    )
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
    add(
        "--part",
        choices=["encoder", "decoder"],
        help="of a Segmenter (default: the last that attends)",
    )
    add("--layers", metavar="last|all|N,N", default="last", help="numbers count from 1")
    add("--versus", metavar="CHECKPOINT", help="another model, to draw beside it")
    add("--versus-config", metavar="CONFIG", help="needed if that checkpoint is not ours")
    add("--threshold", metavar="T", type=_threshold, default=0.0, help="hide weights up to T")


def run(args: argparse.Namespace) -> None:
    if len(args.box or []) > MAX_BOXES:
        raise InputError(f"One page holds at most {MAX_BOXES} boxes. Explain them in parts.")

    from mmengine.device import get_device

    from mmvitpose.console import say
    from mmvitpose.explanation import AREAS
    from mmvitpose.inference import explain, init_model
    from mmvitpose.inference.crops import as_pixels
    from mmvitpose.inference.explaining import decoder_attends
    from mmvitpose.visualization import draw_areas, save_image, save_page

    pixels, options = as_pixels(args.image), dict(args.cfg_options)
    models = [init_model(args.config, args.checkpoint, get_device(), options, args.dataset)]
    if args.versus:
        other = args.versus_config, args.versus, get_device(), None, args.dataset
        models.append(init_model(*other, config_option="--versus-config"))
    part = args.part or ("decoder" if all(map(decoder_attends, models)) else "encoder")
    by_model = [explain(model, pixels, args.box, part) for model in models]
    if args.versus:
        for source, own in zip((args.checkpoint, args.versus), by_model, strict=True):
            for number, explanation in enumerate(own, start=1):
                explanation.title = "/".join(Path(source).parts[-2:]) + f", box {number}" * (
                    len(own) > 1
                )
    by_box = list(zip(*by_model, strict=True))
    queries = _queries(by_box, args.keypoints or [], args.point or [])
    layers = _layers(args.layers, min(len(each.matrices) for each in by_box[0]))

    # The image's suffix stays in the names, or a.jpg and a.png would overwrite each other's.
    folder, name = args.out_dir, _shortened(args.image.name)
    areas = AREAS if args.area == "both" else [args.area]
    for number, (alike, asked) in enumerate(zip(by_box, queries, strict=True), start=1):
        box = f".box{number}" if len(by_box) > 1 else ""
        for area in areas:
            for index, sheet in enumerate(draw_areas(alike, area, asked, layers, args.threshold)):
                path = folder / f"{name}{box}.{area}{index + 1 if index else ''}.jpg"
                save_image(sheet, path)
                say(f"Picture: {path}")
    explanations = [each for alike in by_box for each in alike]
    page, first = folder / f"{name}.html", args.keypoints and args.keypoints[0]
    save_page(explanations, page, args.image.name, areas[0], args.threshold, first)
    say(f"Page: {page}")


def _shortened(name: str) -> str:
    """Leave room for our endings within a file name's 255 bytes."""
    encoded = os.fsencode(name)
    return name if len(encoded) <= 200 else f"{name[:45]}-{zlib.crc32(encoded):08x}"


def _layers(text: str, depth: int) -> list[int]:
    if text in ("last", "all"):
        return [-1] if text == "last" else list(range(depth))
    words = text.split(",")
    if not all(word.isdecimal() and 1 <= int(word) <= depth for word in words):
        raise InputError(f"`--layers` is last, all, or numbers from 1 to {depth}, as in 1,2.")
    return [int(word) - 1 for word in words]


def _queries(
    by_box: list[tuple["Explanation", ...]], names: list[str], points: list[list[float]]
) -> list[list["Query"]]:
    """What to draw in each box, for all models alike. A point is drawn in those that hold it."""
    import numpy as np

    def holds(alike: tuple["Explanation", ...], point: Any) -> bool:
        return all(each.contains(point) for each in alike)

    homeless = [point for point in points if not any(holds(alike, point) for alike in by_box)]
    wants_all = not (names or points)
    if wants_all:
        names = list(dict.fromkeys(n for own, *_ in by_box for n in own.featured or own.subjects))
    for each in by_box[0]:
        each.locate([*names, *homeless])  # refuses them before anything is written

    shares = np.random.default_rng(0).uniform(0.1, 0.9, (2, 2))
    queries: list[list[Query]] = []
    for alike in by_box:
        if wants_all and (alike[0].names or alike[0].featured):  # two places, for contrast
            first, last = alike[0].corners
            points = (first + shares * (last - first)).tolist()
        queries.append([*names, *(point for point in points if holds(alike, point))])
    return queries
