"""The command line. PyTorch is imported only once the arguments have been parsed."""

import argparse
import os
import sys
import time
from collections.abc import Callable, Sequence

from mmvitpose import __version__
from mmvitpose.cli import check, explain, export, new, predict, test, train
from mmvitpose.errors import InputError

COMMANDS = {
    module.__name__.rpartition(".")[2]: module
    for module in (new, check, train, test, predict, explain, export)
}


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser("mmvitpose")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True)
    for name, module in COMMANDS.items():
        module.add_arguments(
            commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        )
    args = parser.parse_args(argv)
    _run(COMMANDS[args.command].run, args)


def run_tool(name: str) -> None:
    """Run one command as the script that mim and torchrun start."""
    main([name, *sys.argv[1:]])


def _run(command: Callable[[argparse.Namespace], None], args: argparse.Namespace) -> None:
    # A file that cannot be decoded gets our message, and needs none from the decoders.
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    os.environ.setdefault("OPENCV_LOG_LEVEL", "OFF")

    from mmengine.logging import MMLogger

    from mmvitpose.console import console, quieten, send_warnings_to_log

    sys.path.append(os.getcwd())  # for a config's `custom_imports`
    send_warnings_to_log()
    if args.command not in ("train", "test"):  # whose runner makes its own log
        quieten(MMLogger.get_current_instance(), is_main_process=True)
    try:
        command(args)
    except InputError as error:
        # Every process meets most mistakes. The launcher ends the others once the first exits.
        if os.environ.get("RANK", "0") != "0":
            time.sleep(3)
        # PyTorch puts a loader worker's traceback in front of the message.
        sys.exit(f"Error: {str(error).rpartition(f'{InputError.__name__}: ')[2].strip()}")
    except KeyboardInterrupt:
        hint = " Add `--resume` to continue from the last checkpoint." * (args.command == "train")
        print(f"\nInterrupted.{hint}", file=sys.stderr)
        sys.exit(130)
    finally:
        console.show_cursor()
