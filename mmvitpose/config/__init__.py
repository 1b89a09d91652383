"""Read configs, apply the command line's options to them, and explain what is wrong in them."""

from mmvitpose.config.blame import blamed_on
from mmvitpose.config.loading import read_config, resolve_config
from mmvitpose.config.multi_dataset import select_test_dataset
from mmvitpose.config.overrides import move_data, set_boxes, set_epochs

__all__ = [
    "blamed_on",
    "move_data",
    "read_config",
    "resolve_config",
    "select_test_dataset",
    "set_boxes",
    "set_epochs",
]
