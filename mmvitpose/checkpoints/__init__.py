"""Read our checkpoints and public ones without running their code, and write ours atomically."""

from mmvitpose.checkpoints.loading import load_weights
from mmvitpose.checkpoints.reading import Checkpoint, read_checkpoint
from mmvitpose.checkpoints.starting import start_backbone, start_stem
from mmvitpose.checkpoints.writing import new_checkpoint, to_plain, write_checkpoint

__all__ = [
    "Checkpoint",
    "load_weights",
    "new_checkpoint",
    "read_checkpoint",
    "start_backbone",
    "start_stem",
    "to_plain",
    "write_checkpoint",
]
