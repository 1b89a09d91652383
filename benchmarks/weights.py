"""One set of weights, in each contender's layout."""

import re
from pathlib import Path
from typing import Any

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


def save_for_transformers(model: Any, folder: Path) -> None:
    """The same architecture with its own random weights, since it is only timed."""
    from transformers import VitPoseBackboneConfig, VitPoseConfig, VitPoseForPoseEstimation

    depth = len(model.backbone.layers)
    backbone = VitPoseBackboneConfig(
        hidden_size=model.backbone.width,
        num_attention_heads=model.backbone.num_heads,
        num_hidden_layers=depth,
        out_indices=[depth],
    )
    simple = type(model.head).__name__ == "SimpleHead"
    config = VitPoseConfig(backbone_config=backbone, use_simple_decoder=simple, num_labels=17)
    VitPoseForPoseEstimation(config).save_pretrained(folder)
