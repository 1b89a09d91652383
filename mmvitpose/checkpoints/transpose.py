"""Particular to TransPose's files: the stored sine table, and stems cut from classifiers."""

import re
from dataclasses import replace

import torch
from torch import Tensor

from mmvitpose.checkpoints.reading import Checkpoint
from mmvitpose.checkpoints.weights import POSITIONS, Weights, without
from mmvitpose.layers import normalised_sine_positions

STEM = "backbone.stem."


def with_position_type(checkpoint: Checkpoint, wanted: Weights) -> Checkpoint:
    """An official file does not name its type of positions, and stores a sine table as a weight."""
    if checkpoint.layout != "official TransPose":
        return checkpoint
    weights, kind = checkpoint.weights, "none"
    if POSITIONS in weights:
        kind = "sine" if POSITIONS not in wanted and _is_sine(weights[POSITIONS]) else "learnable"
    if kind == "sine":
        weights = without(weights, re.escape(POSITIONS))
    return replace(checkpoint, weights=weights, structure=dict(positions=kind))


def _is_sine(table: Tensor) -> bool:
    """Whether a flat table (1, L, C) is the sine table of some grid."""
    (_, length, width), table = table.shape, table.float()
    row_codes = table[0, :, : width // 2]
    columns = int(((row_codes - row_codes[0]).abs().amax(1) < 1e-4).sum())
    if width % 4 or not columns or length % columns:
        return False
    sine = normalised_sine_positions((length // columns, columns), width).flatten(1, 2)
    return torch.allclose(table, sine, atol=1e-2)  # the file may be in half precision


def stem_of(weights: Weights, wanted: Weights) -> Weights:
    """The part of a whole CNN that the stem in `wanted` has, under the stem's names."""

    def module(key: str) -> str:
        # An HRNet stem's last module has fewer outputs than the classifier's.
        found = re.match(r"stage\d\.\d+\.fuse_layers\.\d+|\w*", key.removeprefix(STEM))
        return found[0] if found else ""

    modules = set(map(module, wanted))
    renamed = {STEM + key.removeprefix("backbone."): tensor for key, tensor in weights.items()}
    # Files from before PyTorch counted a BatchNorm's batches lack that number, which is unused.
    counters = {key: wanted[key] for key in wanted if key.endswith("num_batches_tracked")}
    return counters | {key: tensor for key, tensor in renamed.items() if module(key) in modules}
