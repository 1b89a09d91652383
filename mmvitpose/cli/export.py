"""Write a model as ONNX, or in Hugging Face's layout."""

import argparse
import os
from typing import Any

from mmvitpose.cli.options import add_model_arguments, user_path
from mmvitpose.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add_model_arguments(parser)
    add("-o", "--output", metavar="FILE.onnx", type=user_path, required=True, help="or a folder")
    add("--int8", action="store_true", help="quantise, and print the accuracy before and after")
    add("--data-root", metavar="D", help="the labelled data for --int8, if it has moved")
    add("--no-flip", action="store_true", help="leave out the flip test, for twice the speed")
    add("--hugging-face", action="store_true", help="write a folder that transformers loads")
    add("--force", action="store_true", help="replace the output if it exists")


def run(args: argparse.Namespace) -> None:
    output = args.output
    if args.hugging_face == (output.suffix.lower() == ".onnx"):
        raise InputError("The output is a FILE.onnx or, with `--hugging-face`, a folder.")
    if args.int8 and args.hugging_face:
        raise InputError("`--int8` is for ONNX files.")
    if args.data_root and not args.int8:
        raise InputError("`--data-root` is for `--int8`, which is not given.")
    if output.exists() and output.is_dir() != args.hugging_face:
        raise InputError(
            f"{output} is {'a folder' if output.is_dir() else 'a file'}. Choose another."
        )
    is_free = not os.path.lexists(output) or (output.is_dir() and not any(output.iterdir()))
    if not (is_free or args.force):
        raise InputError(f"{output} exists. Choose another name, or add `--force` to replace it.")

    from mmvitpose.checkpoints import read_checkpoint
    from mmvitpose.console import say
    from mmvitpose.engine.stored_config import stored_data
    from mmvitpose.engine.trained_models import without_flip_test
    from mmvitpose.inference import init_model
    from mmvitpose.inference.export import export_for_transformers, export_onnx
    from mmvitpose.inference.export.labelled_data import LabelledData

    checkpoint = read_checkpoint(args.checkpoint)
    model: Any = init_model(args.config, checkpoint, "cpu", dict(args.cfg_options), args.dataset)
    if args.no_flip:
        without_flip_test(model)
    if args.hugging_face:
        export_for_transformers(model, output)
    else:
        is_stored = checkpoint.config and not args.config
        sections = args.int8 and (stored_data(checkpoint) if is_stored else model.cfg)
        del checkpoint  # its optimiser state is twice the model's size
        export_onnx(
            model, output, LabelledData(model, sections, args.data_root) if sections else None
        )
    say(f"Wrote {output}.")
