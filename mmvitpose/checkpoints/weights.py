"""State dicts, and the names in ours."""

import re
from collections.abc import Sequence

from torch import Tensor

Weights = dict[str, Tensor]

EXPERT = r"^(.+\.mlp)\.experts\.([^.]+)\.(weight|bias)$"
HEAD = r"^heads\.([^.]+)\."
EXTRA_TOKENS = "backbone.extra_tokens"
POSITIONS = "backbone.pos_embed"


def rename(weights: Weights, rules: Sequence[tuple[str, str]]) -> Weights:
    def renamed(key: str) -> str:
        for pattern, replacement in rules:
            key = re.sub(pattern, replacement, key)
        return key

    return {renamed(key): tensor for key, tensor in weights.items()}


def without(weights: Weights, pattern: str) -> Weights:
    return {key: tensor for key, tensor in weights.items() if not re.search(pattern, key)}


def under(prefix: str, weights: Weights) -> Weights:
    return {key: tensor for key, tensor in weights.items() if key.startswith(prefix)}


def head_names(weights: Weights) -> list[str]:
    return list(dict.fromkeys(found[1] for key in weights if (found := re.match(HEAD, key))))


def expert_names(weights: Weights) -> list[str]:
    return list(dict.fromkeys(found[2] for key in weights if (found := re.match(EXPERT, key))))
