"""A backbone on one stream: it computes the kept regions, and reuses the others."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from mmvitpose.errors import InputError, check_choice
from mmvitpose.layers import Block
from mmvitpose.layers.kept_attention import KeptAttention, Selection, with_repeats
from mmvitpose.layers.padded_attention import PaddedAttention
from mmvitpose.models.maskvd.canvas import REGION, Shape


@dataclass(frozen=True)
class Reuse:
    """A model's `reuse`. projects/maskvd/README.md explains each switch."""

    global_context: Literal["cache", "drop"] = "cache"
    cache: Literal["projected", "input"] = "projected"
    queries: Literal["kept", "all"] = "kept"
    skip_empty_windows: bool | None = None  # by default on a CPU only
    heads: Literal["sparse", "dense"] = "sparse"
    fill: Literal["previous", "zeros"] = "previous"
    prune_keep: float = 1.0
    prune_blocks: Sequence[int] = (3, 6, 9)

    def __post_init__(self) -> None:
        choices = dict(global_context=("cache", "drop"), cache=("projected", "input"))
        choices.update(
            queries=("kept", "all"), heads=("sparse", "dense"), fill=("previous", "zeros")
        )
        for name, known in choices.items():
            check_choice(f"`model.reuse.{name}`", getattr(self, name), known)
        if not 0 < self.prune_keep <= 1:
            raise InputError("`model.reuse.prune_keep` must be above 0 and at most 1.")


class TokenEncoder:
    """Holds the latest `output` (N, C) of every token. `macs` are the last frame's."""

    may_repeat = False  # whether a token that comes twice changes no result

    def __init__(self, model: Any, grid: Shape) -> None:
        self.backbone, self.reuse, self.grid = model.backbone, model.reuse, grid
        self.positions = self.backbone.positions(grid).flatten(0, 2)
        self.output = torch.empty(0)
        self.macs = 0
        self._filled = np.ones(grid, bool)

    def __call__(self, image: Tensor, kept: np.ndarray | None) -> np.ndarray | None:
        """Take a canvas (3, H, W), and return the regions whose output changed. None means all."""
        if kept is None:
            everything = np.arange(math.prod(self.grid))
            tokens, _ = self.encode(self._embed(image, everything), everything, is_whole=True)
            self.output, self._filled = self.backbone.norm(tokens), np.ones(self.grid, bool)
            return None
        indices, changed, self.macs = np.flatnonzero(kept), np.zeros(self.grid, bool), 0
        if self.reuse.fill == "zeros":
            self.output.zero_()
        if len(indices):
            indices = with_repeats(indices) if self.may_repeat else indices
            tokens, indices = self.encode(self._embed(image, indices), indices, is_whole=False)
            self.output[torch.from_numpy(indices)] = self.backbone.norm(tokens)
            changed.flat[indices] = True
        if self.reuse.fill == "zeros":
            changed, self._filled = changed | self._filled, changed
        return changed

    def _embed(self, image: Tensor, indices: np.ndarray) -> Tensor:
        layer, chosen = self.backbone.patch_embed.proj, torch.from_numpy(indices).to(image.device)
        patches = image.unfold(1, REGION, REGION).unfold(2, REGION, REGION).permute(1, 2, 0, 3, 4)
        patches = patches[chosen // self.grid[1], chosen % self.grid[1]].flatten(1)
        self.macs = len(indices) * layer.weight.numel()
        return F.linear(patches, layer.weight.flatten(1), layer.bias) + self.positions[chosen]

    def _feed_forward(self, block: Any, tokens: Tensor) -> Tensor:
        self.macs += len(tokens) * 2 * block.mlp.fc1.weight.numel()
        return tokens + Block.branch(tokens, block.norm2, block.mlp, block.scale2)

    def encode(
        self, tokens: Tensor, indices: np.ndarray, is_whole: bool
    ) -> tuple[Tensor, np.ndarray]:
        """Tokens (n, C) through the blocks, and the indices of those that are left."""
        raise NotImplementedError

    def tensors(self) -> list[Tensor]:
        return [self.output]


class WindowedEncoder(TokenEncoder):
    def __init__(self, model: Any, grid: Shape) -> None:
        super().__init__(model, grid)
        stores = "qkv" if self.reuse.queries == "all" else "kv"
        stores = "input" if self.reuse.cache == "input" else stores
        alone = self.reuse.global_context == "drop" or model.period == 1
        self.attentions = []
        for block in self.backbone.layers:
            if type(block) is not Block or not isinstance(block.attn, PaddedAttention):
                raise InputError("Testing a detector needs our own blocks and their attention.")
            own = "nothing" if alone and not block.attn.window else stores
            self.attentions.append(KeptAttention(block.attn, grid, own))
        self.may_repeat = not alone
        self._everything = self._select(np.arange(math.prod(grid)))

    def _select(self, indices: np.ndarray) -> dict[Shape | None, Selection]:
        device, skip = self.positions.device, self.reuse.skip_empty_windows
        skip = device.type == "cpu" if skip is None else skip
        return {
            window: Selection(indices, self.grid, window or self.grid, skip, device)
            for window in {own.attention.window for own in self.attentions}
        }

    def encode(
        self, tokens: Tensor, indices: np.ndarray, is_whole: bool
    ) -> tuple[Tensor, np.ndarray]:
        kept = self._everything if is_whole else self._select(indices)
        for block, attention in zip(self.backbone.layers, self.attentions, strict=True):
            all_ask = self.reuse.queries == "all" and attention.stores != "nothing"
            window, asking = block.attn.window, self._everything if all_ask else kept
            attend: Any = partial(attention, kept=kept[window], asking=asking[window])
            tokens = tokens + Block.branch(tokens, block.norm1, attend, block.scale1)
            self.macs += attention.macs
            tokens = self._feed_forward(block, tokens)
        return tokens, indices

    def tensors(self) -> list[Tensor]:
        return [self.output, *(own.cache for own in self.attentions if own.cache is not None)]


class PlainEncoder(TokenEncoder):
    """Without windows, masked tokens are left out, and EViT may prune the others."""

    def __init__(self, model: Any, grid: Shape) -> None:
        super().__init__(model, grid)
        self.class_token = model.class_token

    def encode(
        self, tokens: Tensor, indices: np.ndarray, is_whole: bool
    ) -> tuple[Tensor, np.ndarray]:
        tokens = self.backbone.with_extra_tokens(tokens[None], self.class_token)[0]
        prunes = self.reuse.prune_keep < 1 and not is_whole
        for index, block in enumerate(self.backbone.layers):
            (count, width), attention = tokens.shape, block.attn
            query, key, value = attention.project(block.norm1(tokens[None]))
            update = attention.proj(
                attention.attend(query, key, value)[0].transpose(0, 1).flatten(1)
            )
            tokens = tokens + (update if block.scale1 is None else update * block.scale1)
            self.macs += count * width * (4 * width + 2 * count)
            if prunes and index in self.reuse.prune_blocks:
                logits = query[0, :, -1:] @ key[0].mT * query.shape[3] ** -0.5
                weights = logits.float().softmax(2).mean(0)[0, : len(indices)]
                left = weights.topk(math.ceil(self.reuse.prune_keep * len(indices))).indices
                tokens = torch.cat([tokens[left], tokens[len(indices) :]])
                indices = indices[left.cpu().numpy()]
            tokens = self._feed_forward(block, tokens)
        return tokens[: len(indices)], indices
