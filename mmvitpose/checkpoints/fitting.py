"""Adapt an encoder's embedding to the input size and patch size of the model that takes it."""

import math

import torch.nn.functional as F
from torch import Tensor

from mmvitpose.checkpoints.reading import Checkpoint
from mmvitpose.checkpoints.weights import POSITIONS, Weights
from mmvitpose.console import say
from mmvitpose.errors import InputError
from mmvitpose.layers import resize_offsets, resize_positions

DECODER_POSITIONS = "mae_decoder.pos_embed"
KERNEL = "backbone.patch_embed.proj.weight"


def fit_embedding(checkpoint: Checkpoint, wanted: Weights, mode: str = "bicubic") -> Weights:
    """The checkpoint's weights, with the position table and patch kernel shaped like `wanted`."""
    weights = dict(checkpoint.weights)
    if POSITIONS not in weights or POSITIONS not in wanted:
        return weights
    table, target = weights[POSITIONS], wanted[POSITIONS]
    if target.ndim != 4 or table.shape[-1] != target.shape[-1]:
        return weights  # another model, which the comparison of shapes reports

    grid = tuple(target.shape[1:3])
    if table.ndim == 3:
        table = table.unflatten(1, _source_grid(checkpoint, table.shape[1], grid))
    if table.shape != target.shape:
        say("Resized the position table from {}x{} to {}x{}.".format(*table.shape[1:3], *grid))
    weights[POSITIONS] = resize_positions(table, grid, checkpoint.smooth_positions, mode)
    if DECODER_POSITIONS in weights and DECODER_POSITIONS in wanted:
        decoder = weights[DECODER_POSITIONS].flatten(1, -2).unflatten(1, table.shape[1:3])
        weights[DECODER_POSITIONS] = resize_positions(decoder, grid)
    if KERNEL in weights and KERNEL in wanted:
        weights[KERNEL] = _pad_kernel(weights[KERNEL], wanted[KERNEL].shape[-1])
    return weights


def fit_offsets(weights: Weights, wanted: Weights) -> Weights:
    """Stretch the tables of relative positions to the model's windows or grid."""
    tables = [key for key in weights.keys() & wanted.keys() if ".attn.relative." in key]
    return weights | {key: resize_offsets(weights[key], len(wanted[key])) for key in tables}


def _source_grid(checkpoint: Checkpoint, slots: int, own: tuple[int, ...]) -> tuple[int, ...]:
    """Public files store the table flat. Pose models are 4:3 and classifiers square."""
    unit, side = math.isqrt(slots // 12), math.isqrt(slots)
    candidates = [(4 * unit, 3 * unit), (side, side), own]
    if checkpoint.image_size and KERNEL in checkpoint.weights:
        patch = checkpoint.weights[KERNEL].shape[-1]
        candidates.insert(0, tuple(length // patch for length in checkpoint.image_size))
    for grid in candidates:
        if math.prod(grid) == slots:
            return grid
    raise InputError(
        f"Cannot tell the grid of the {slots} positions in {checkpoint.source}. "
        "Set `model.backbone.img_size` to the size that it was trained at."
    )


def _pad_kernel(kernel: Tensor, size: int) -> Tensor:
    """MAE's ViT-H has 14-pixel patches, which ViTPose-H rings with zeros."""
    if (kernel.shape[-1], size) != (14, 16):
        return kernel
    say("Padded the 14x14 patch kernel with zeros to 16x16.")
    return F.pad(kernel, (1, 1, 1, 1))
