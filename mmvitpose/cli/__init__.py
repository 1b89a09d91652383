"""The command line. PyTorch is imported only once the arguments have been parsed."""

import argparse
import gc
import logging
import os
import signal
import sys
import time
from collections.abc import Sequence

from mmvitpose import __version__
from mmvitpose.cli import check, explain, export, new, predict, test, train
from mmvitpose.compat.on_import import when_imported
from mmvitpose.errors import InputError, explain_out_of_memory, is_disk_fault
from mmvitpose.signals import interrupt, outlive_mim, stop_signals_to

COMMANDS = {
    module.__name__.rpartition(".")[2]: module
    for module in (new, check, train, test, predict, explain, export)
}
_AFTER_A_STOP = dict(
    train=" Add `--resume` to continue from the last checkpoint.",
    predict=" The results hold every frame that was finished.",
)


def main(argv: Sequence[str] | None = None) -> None:
    _run(_parse(argv))


def run_tool(name: str) -> None:
    """Run one command as the script that mim and torchrun start."""
    args = _parse([name, *sys.argv[1:]])
    if args.launcher == "none":
        outlive_mim()
    _run(args)


def _parse(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser("mmvitpose")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True)
    for name, module in COMMANDS.items():
        module.add_arguments(
            commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        )
    return parser.parse_args(argv)


def _run(args: argparse.Namespace) -> None:
    # A file that cannot be decoded gets our message, and needs none from the decoders.
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    os.environ.setdefault("OPENCV_LOG_LEVEL", "OFF")
    # A full disk is reported once, and not for each line of the log.
    logging.raiseExceptions = False
    sys.path.append(os.getcwd())  # for a config's `custom_imports`
    try:
        with stop_signals_to(interrupt):
            _run_command(args)
    except InputError as error:
        # Every process meets most mistakes. The launcher ends the others once the first exits.
        if os.environ.get("RANK", "0") != "0":
            time.sleep(3)
        # PyTorch puts a loader worker's traceback in front of the message.
        sys.exit(f"Error: {str(error).rpartition(f'{InputError.__name__}: ')[2].strip()}")
    except OSError as error:  # from another package's files
        if not is_disk_fault(error):
            raise
        sys.exit(f"Error: Cannot write or open {error.filename or 'a file'}: {error.strerror}.")
    except KeyboardInterrupt as stop:
        if os.environ.get("RANK", "0") == "0":
            print(f"\nInterrupted.{_AFTER_A_STOP.get(args.command, '')}", file=sys.stderr)
        sys.exit(128 + getattr(stop, "number", signal.SIGINT))


def _resume_collecting(_module: object) -> None:
    gc.freeze()
    gc.enable()


def _run_command(args: argparse.Namespace) -> None:
    if "torch" not in sys.modules:  # looking for garbage among the imports takes a second
        gc.disable()
        when_imported("mmvitpose.engine", _resume_collecting)

    from mmengine.logging import MMLogger

    from mmvitpose.console import console, quieten, send_warnings_to_log

    send_warnings_to_log()
    if args.command not in ("train", "test"):  # whose runner makes its own log
        quieten(MMLogger.get_current_instance(), is_main_process=True)
    smaller = "Lower `--batch-size`" if hasattr(args, "batch_size") else "Use a smaller input"
    try:
        with explain_out_of_memory(f"{smaller}."):
            COMMANDS[args.command].run(args)
    finally:
        console.show_cursor()
