"""Train a model."""

import argparse

from mmvitpose.cli.options import add_shared_arguments, build_runner, positive, read_shared_options
from mmvitpose.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("config", help="a config file, or the name of an installed one")
    add("--epochs", metavar="N", type=positive, help="rescale the whole schedule to N epochs")
    add("--seed", metavar="N", type=int, help="seed of the run (default: the config's, 0)")
    add(
        "--resume",
        metavar="FILE",
        nargs="?",
        const="auto",
        help="continue from FILE, or from the work folder's last checkpoint if it has one",
    )
    add("--no-validate", action="store_true", help="do not validate during training")
    add("--amp", action="store_true", help="use mixed precision: the same as --precision auto")
    add("--auto-scale-lr", action="store_true", help="scale the rate linearly with the batch")
    add_shared_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from mmvitpose.config import blamed_on, set_epochs

    config = read_shared_options(args, "train")
    if args.epochs:
        with blamed_on(config, "train_cfg", "param_scheduler"):
            set_epochs(config, args.epochs)
    if args.seed is not None:
        config.merge_from_dict({"randomness.seed": args.seed})
    if args.resume:
        config.resume = args.resume
    if args.no_validate:
        config.val_cfg = config.val_dataloader = config.val_evaluator = None
    if args.amp and not args.precision:
        config.precision = "auto"
    if args.auto_scale_lr:
        if not config.get("auto_scale_lr"):
            raise InputError(
                "`--auto-scale-lr` needs the config's `auto_scale_lr.base_batch_size`."
            )
        config.auto_scale_lr.enable = True
    build_runner(config, args).train()
