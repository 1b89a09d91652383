"""Segmenter as its authors run it: every attention matrix and every pixel's logits are built."""

from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from mmvitpose.layers import Block
from mmvitpose.models import Segmenter
from mmvitpose.models.segmenter.views import View
from mmvitpose.registry import MODELS
from mmvitpose.structures import IGNORED, SegmentBatch


class PlainBlock(Block):
    attn: Any
    mlp: Any

    def forward(self, tokens: Tensor, **_: Any) -> Tensor:
        def drop(values: Tensor) -> Tensor:
            return F.dropout(values, self.dropout_rate, self.training)

        def kept() -> Tensor:
            return F.dropout(tokens.new_ones(len(tokens), 1, 1), self.drop_path, self.training)

        query, key, value = self.attn.project(self.norm1(tokens))
        weights = drop((query @ key.mT * query.shape[3] ** -0.5).softmax(3))
        tokens = tokens + kept() * drop(
            self.attn.proj((weights @ value).transpose(1, 2).flatten(2))
        )
        hidden = drop(F.gelu(self.mlp.fc1(self.norm2(tokens))))
        return tokens + kept() * drop(self.mlp.fc2(hidden))


@MODELS.register_module()
class PlainSegmenter(Segmenter):
    def set_classes(self, names: Sequence[str]) -> None:
        super().set_classes(names)
        for module in self.modules():
            if isinstance(module, Block):
                module.__class__ = PlainBlock

    def loss(self, images: Tensor, batch: SegmentBatch) -> dict[str, Tensor]:
        labels = torch.stack(batch.labels).long()
        return dict(loss=F.cross_entropy(self(images), labels, ignore_index=IGNORED))

    def segment(self, images: Sequence[Tensor], names: Sequence[str]) -> list[Tensor]:
        return [self.probabilities(image).argmax(0).byte() for image in images]

    def probabilities(self, image: Tensor) -> Tensor:
        views = self.testing.views(image.shape[1], image.shape[2], "The image")
        total = self._view_logits(image, views[0]).softmax(0)
        for view in views[1:]:
            total += self._view_logits(image, view).softmax(0)
        return total

    def _view_logits(self, image: Tensor, view: View) -> Tensor:
        size = view.down.resized, view.across.resized
        resized = F.interpolate(image[None], size, mode="bilinear")[0]
        resized = resized.flip(2) if view.mirrored else resized
        boxes = [
            (..., slice(top, top + view.down.window), slice(left, left + view.across.window))
            for top in view.down.starts
            for left in view.across.starts
        ]
        total, count = image.new_zeros(len(self.classes), *size), image.new_zeros(size)
        for first in range(0, len(boxes), step := self.testing.windows_per_pass):
            some = boxes[first : first + step]
            found = self(torch.stack([resized[box] for box in some]))
            for box, logits in zip(some, found, strict=True):
                total[box] += logits
                count[box] += 1
        logits = F.interpolate((total / count)[None], image.shape[1:], mode="bilinear")[0]
        return logits.flip(2) if view.mirrored else logits
