"""Report on a config's data, and draw what the model will see."""

import argparse

from mmvitpose.cli.options import add_cfg_options, add_folder_arguments, work_dir_of
from mmvitpose.errors import InputError

_SHOWN = 5  # cases of each finding on the console


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("config", help="a config file, or the name of an installed one")
    add_folder_arguments(parser)
    add_cfg_options(parser)


def run(args: argparse.Namespace) -> None:
    from mmengine.registry import DefaultScope
    from rich import box
    from rich.table import Column, Table
    from rich.text import Text

    from mmvitpose.config import read_config, resolve_config
    from mmvitpose.console import console, say
    from mmvitpose.files import write_text
    from mmvitpose.onboarding.checking import SPLITS, check_config
    from mmvitpose.onboarding.samples import draw_samples
    from mmvitpose.visualization import save_image

    options = ({"data_root": args.data_root} if args.data_root else {}) | dict(args.cfg_options)
    config = resolve_config(read_config(args.config), options)
    folder = work_dir_of(config, args)
    with DefaultScope.overwrite_default_scope("mmvitpose"):
        report = check_config(config)
    for line in report.summaries:
        say(line)
    if report.points:
        titles = list(dict.fromkeys(title for own in report.points.values() for title in own))
        table = Table(
            "labelled points", *(Column(Text(own)) for own in titles), box=box.SIMPLE_HEAD
        )
        for name, counts in report.points.items():
            table.add_row(Text(name), *(f"{counts.get(title, 0):,}" for title in titles))
        console.print(table)

    def listed(limit: int | None) -> list[str]:
        return [
            "\n  ".join([f"{what} ({len(own):,}):", *list(own)[:limit]])
            for what, own in report.findings.items()
        ]

    for line in listed(_SHOWN) or ["No fault was found."] * (not report.errors):
        say(line)
    write_text(
        path := folder / "check.txt",
        "\n".join([*report.summaries, *listed(None), *report.errors, ""]),
    )
    say(f"The whole report: {path}")
    if training := [
        own for title, own in report.datasets.items() if title.startswith(SPLITS["train"])
    ]:
        save_image(draw_samples(config, training[0]), path := folder / "samples.png")
        say(f"Training samples and their targets: {path}")
    if report.errors:
        raise InputError("\n".join(report.errors))
