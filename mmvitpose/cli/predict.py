"""Run a trained model on photos, folders and videos."""

import argparse
import sys

from mmvitpose.cli.options import (
    add_cfg_options,
    add_model_arguments,
    add_precision,
    number_from,
    positive,
    user_path,
)
from mmvitpose.errors import first_few

_FOR_THE_PREDICTOR = (
    *("boxes", "detector", "detector_config", "classes", "min_score"),
    *("reid", "reid_config", "smooth", "flip", "batch_size", "dataset"),
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_arguments(parser)
    add = parser.add_argument
    add("inputs", metavar="INPUT", nargs="+", help="a photo, a video, or a folder of them")
    add("--out-dir", metavar="D", type=user_path, required=True, help="folder for the results")
    add(
        "--format",
        choices=["jsonl", "coco", "csv", "mot"],
        nargs="+",
        action="extend",
        default=[],
        help="what to write beside predictions.jsonl",
    )
    add("--no-draw", dest="draw", action="store_false", help="write no pictures or videos")
    add("--force", action="store_true", help="replace earlier results in the folder")

    add("--boxes", metavar="whole|FILE", help="the whole frame, or a COCO, MOT or .jsonl file")
    add("--detector", metavar="CHECKPOINT", help="ours, mmdet's, or one that transformers loads")
    add("--detector-config", metavar="CONFIG", help="needed for mmdet's and other foreign files")
    add_cfg_options(parser, "--detector-options", "override its keys, as in model.period=1")
    add("--classes", metavar="NAME", nargs="+", action="extend", help="which boxes to keep")
    add("--min-score", metavar="S", type=number_from(0, 1), help="of a box (default: 0.5)")

    add("--fps", metavar="F", type=number_from(0.001, 1000), help="each folder is one video")
    add("--reid", metavar="CHECKPOINT", help="keep identities by their looks too")
    add("--reid-config", metavar="CONFIG", help="needed if that checkpoint is not ours")
    add("--smooth", action="store_true", help="smooth each track's keypoints over time")

    add("--no-flip", dest="flip", action="store_false", help="skip the flip test: twice as fast")
    add("--batch-size", metavar="N", type=positive, help="frames, and crops, to work on at once")
    add_precision(parser)


def run(args: argparse.Namespace) -> None:
    from mmvitpose.console import say
    from mmvitpose.engine.hardware import reuse_freed_memory
    from mmvitpose.inference import Predictor

    reuse_freed_memory()
    predictor = Predictor(
        args.checkpoint,
        args.config,
        precision=args.precision or "auto",
        cfg_options=dict(args.cfg_options),
        detector_options=dict(args.detector_options),
        **{name: getattr(args, name) for name in _FOR_THE_PREDICTOR},
    )
    done = predictor.save(args.inputs, args.out_dir, args.format, args.draw, args.fps, args.force)
    found = f" Found: {done.instances:,}." * predictor.task.has_boxes
    say(
        f"Photos and frames: {done.frames:,}, at {done.frames / done.seconds:,.1f} a second.{found}"
    )
    say(f"Results: {args.out_dir}")
    if failed := list(done.failures):
        sys.exit(f"Error: {len(failed):,} of the inputs failed: {first_few(failed, 10)}")
