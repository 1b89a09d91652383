"""Score a checkpoint."""

import argparse
from pathlib import Path

from mmvitpose.cli.options import add_shared_arguments, build_runner, read_shared_options
from mmvitpose.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("config", help="a config file, or the name of an installed one")
    add("checkpoint", help="a file, a work folder, a URL or hf://OWNER/NAME")
    add("--boxes", metavar="gt|FILE", help="the labelled boxes, or a detector's COCO results")
    add("--dataset", metavar="NAME", help="which of a model's datasets (default: the first)")
    add("--out", metavar="FILE", help="also save the metrics here (.json, .yaml or .pkl)")
    add("--dump", metavar="FILE", help="save every prediction here (.pkl)")
    add("--badcase", action="store_true", help="draw the worst predictions, as mmpose does")
    add_shared_arguments(parser)


def run(args: argparse.Namespace) -> None:
    _check_suffix("--out", args.out, ".json", ".yaml", ".yml", ".pkl", ".pickle")
    _check_suffix("--dump", args.dump, ".pkl", ".pickle")

    from mmvitpose.config import set_boxes
    from mmvitpose.config.tree import as_list

    config = read_shared_options(args, "test")
    config.load_from = args.checkpoint
    if args.dataset:
        config.model.dataset = args.dataset
    if args.boxes:
        if "head" not in config.model:
            raise InputError("`--boxes` is for pose models.")
        set_boxes(config, args.boxes)
    if args.out:
        config.merge_from_dict({"default_hooks.results.out": args.out})
    if args.dump:
        dump = dict(type="DumpResults", out_file_path=args.dump)
        config.test_evaluator = [*as_list(config.test_evaluator), dump]
    if args.badcase:
        if "head" not in config.model:
            raise InputError("`--badcase` is for pose models. Use `--show-dir`.")
        loss = config.model.head.get("loss", dict(type="KeypointMSELoss", use_target_weight=True))
        hook = dict(type="BadCaseAnalysisHook", out_dir="badcase", metric=loss)
        hook.update(config.setdefault("default_hooks", {}).get("badcase", {}))
        config.default_hooks.badcase = hook | dict(enable=True, interval=args.interval)
    build_runner(config, args).test()


def _check_suffix(option: str, file: str | None, *suffixes: str) -> None:
    if file and Path(file).suffix not in suffixes:
        raise InputError(f"`{option}` takes a file that ends in {' or '.join(suffixes)}: {file}")
