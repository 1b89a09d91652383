"""Write a config that trains on your own labels."""

import argparse
import os
import shlex
from pathlib import Path

from mmvitpose.errors import InputError


def _path(text: str) -> Path:
    return Path(os.path.abspath(os.path.expanduser(text)))


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("data", type=_path, help="a labelling tool's export: its folder, or its annotation file")
    add("-o", "--output", metavar="CONFIG", required=True, help="the .py file to write")
    add("--model", metavar="NAME", help="an installed config to build on, as in vitpose_t_coco")
    add("--images", metavar="D", type=_path, help="where the images are, if not with the labels")
    add("--category", metavar="NAME", help="which one to learn, if their skeletons differ")
    add("--force", action="store_true", help="replace CONFIG if it exists")


def run(args: argparse.Namespace) -> None:
    output = Path(args.output).expanduser()
    if output.suffix != ".py":
        raise InputError(f"A config's name ends in .py: {output}")
    if os.path.lexists(output) and not args.force:
        raise InputError(f"{output} exists. Choose another name, or add `--force` to replace it.")

    from mmvitpose.console import say
    from mmvitpose.files import write_text
    from mmvitpose.onboarding.request import Request
    from mmvitpose.onboarding.writing import new_config

    text, notes = new_config(Request(args.data, args.model, args.images, args.category))
    write_text(output, text)
    for note in notes:
        say(note)
    name = shlex.quote(str(output))
    say(f"Wrote {output}. Next:\n  mmvitpose check {name}\n  mim train mmvitpose {name}")
