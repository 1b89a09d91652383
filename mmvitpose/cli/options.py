"""The options that commands share."""

import argparse
import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mmvitpose.errors import InputError

if TYPE_CHECKING:
    from mmengine.config import Config

    from mmvitpose.engine import Runner


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def _setting(text: str) -> tuple[str, Any]:
    from mmengine.config import DictAction

    key, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r} is not KEY=VALUE")
    try:
        return key, DictAction._parse_iterable(value)
    except AssertionError as error:
        raise argparse.ArgumentTypeError(f"{text!r} has unbalanced brackets") from error


def user_path(text: str) -> Path:
    return Path(os.path.expanduser(text))


def number_from(low: float, high: float) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not low <= float(text) <= high:
            raise argparse.ArgumentTypeError(f"{text!r} is not a number from {low:g} to {high:g}")
        return float(text)

    return number


def add_model_arguments(parser: argparse.ArgumentParser) -> None:
    """Those of the commands that run a trained model."""
    add = parser.add_argument
    add("checkpoint", help="a file, a work folder, a URL or hf://OWNER/NAME")
    add("--config", help="needed for a checkpoint that is not ours")
    add("--dataset", metavar="NAME", help="which of a model's datasets (default: the first)")
    add_cfg_options(parser)


def add_precision(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--precision",
        choices=["auto", "fp32", "bf16", "fp16"],
        help="auto, the default, is bf16 where the hardware has it, fp16 on older GPUs, else fp32",
    )


def add_cfg_options(
    parser: argparse.ArgumentParser,
    flag: str = "--cfg-options",
    text: str = "override config keys, as in model.backbone.img_size=384,288",
) -> None:
    parser.add_argument(
        flag,
        metavar="K=V",
        type=_setting,
        nargs="+",
        action="extend",
        default=[],
        help=text,
    )


def add_folder_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--work-dir", metavar="D", help="folder for the outputs (default: work_dirs/CONFIG_NAME)")
    add("--data-root", metavar="D", help="folder of the dataset, in place of the config's")


def add_shared_arguments(parser: argparse.ArgumentParser) -> None:
    """Those of `train` and `test`."""
    add = parser.add_argument
    add_folder_arguments(parser)
    add("--batch-size", metavar="N", type=positive, help="samples per step and process")
    add_precision(parser)
    add_cfg_options(parser)
    add("--show-dir", metavar="D", help="draw predictions on their photos, into this folder")
    add("--show", action="store_true", help="show those pictures in a window")
    add("--interval", metavar="N", type=positive, default=1, help="draw every N-th prediction")
    add("--wait-time", metavar="S", type=float, default=1, help="seconds to show each picture")
    add(
        "--launcher", choices=["none", "pytorch", "slurm", "mpi"], help="what started the processes"
    )
    add("--local-rank", "--local_rank", type=int, default=0, help=argparse.SUPPRESS)


def work_dir_of(config: "Config", args: argparse.Namespace) -> Path:
    default = config.get("work_dir") or Path("work_dirs", Path(args.config).stem)
    return Path(args.work_dir or default).expanduser()


def read_shared_options(args: argparse.Namespace, split: str) -> "Config":
    """The config, with the shared options applied to its `split` ("train" or "test")."""
    from mmvitpose.config import move_data, read_config

    config = read_config(args.config)
    if not config.get(f"{split}_dataloader"):
        raise InputError(
            f"The config {args.config} has no `{split}_dataloader`, so it cannot {split}."
        )
    os.environ.setdefault("LOCAL_RANK", str(args.local_rank))
    # torchrun needs no `--launcher`. Without it, each process would train alone in one folder.
    under_torchrun = "TORCHELASTIC_RUN_ID" in os.environ
    config.launcher = args.launcher or ("pytorch" if under_torchrun else "none")
    config.work_dir = str(work_dir_of(config, args))
    if data_root := args.data_root or config.get("data_root"):
        config.pop("data_root", None)
        move_data(config, data_root)
    if args.batch_size:
        config[f"{split}_dataloader"].batch_size = args.batch_size
    if args.precision:
        config.precision = args.precision
    if args.show or args.show_dir:
        pictures = dict(enable=True, out_dir=args.show_dir, show=args.show)
        pictures.update(interval=args.interval, wait_time=args.wait_time)
        config.merge_from_dict({"default_hooks.visualization": pictures})
    return config


def build_runner(config: "Config", args: argparse.Namespace) -> "Runner":
    from mmvitpose.config import blamed_on, resolve_config, select_test_dataset

    # As in mmpose, `--cfg-options` has the last word.
    config = resolve_config(config, dict(args.cfg_options))
    training_set = (config.get("train_dataloader") or {}).get("dataset")
    if args.command == "test":
        with blamed_on(config, "test_dataloader", "test_evaluator", "model"):
            select_test_dataset(config)
        # So that nothing looks for the training data.
        config.train_dataloader = config.train_cfg = None
        config.optim_wrapper = config.param_scheduler = None
    try:
        Path(config.work_dir).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot use `--work-dir` {config.work_dir}: {error.strerror}.") from error

    from mmvitpose.engine import Runner

    with blamed_on(config):
        runner = Runner.from_cfg(config)
    runner.prior_source = training_set
    return runner
