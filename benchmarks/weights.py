"""One set of weights, in each contender's layout."""

import re
from pathlib import Path

import torch
from torch import nn


def save_for_mmpose(model: nn.Module, path: Path) -> None:
    """mmpretrain's names, which we load too."""
    rules = [
        (r"patch_embed\.proj", "patch_embed.projection"),
        (r"norm(\d)", r"ln\1"),
        (r"backbone\.norm", "backbone.ln1"),
        (r"mlp\.fc1", "ffn.layers.0.0"),
        (r"mlp\.fc2", "ffn.layers.1"),
    ]
    weights = {}
    for key, tensor in model.state_dict().items():
        for pattern, name in rules:
            key = re.sub(pattern, name, key)
        weights[key] = tensor.flatten(1, 2) if key.endswith("pos_embed") else tensor
    torch.save({"state_dict": weights}, path)
