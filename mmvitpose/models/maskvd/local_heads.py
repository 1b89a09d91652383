"""The pyramid and the heads on one stream. Only what lies near a change is computed again."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from mmvitpose.layers.kept_attention import with_repeats
from mmvitpose.models.maskvd.canvas import REGION
from mmvitpose.models.maskvd.rcnn import RCNN

_NEIGHBOURS = np.ones((3, 3), np.uint8)
_DENSE_FROM = 0.6  # of the tokens, from which gathering costs more than it saves


class Convolved:
    """A 3x3 convolution with its input (H, W, C), kept in rows with a border of zeros."""

    def __init__(self, conv: nn.Conv2d) -> None:
        self.conv = conv
        self.weight = conv.weight.permute(0, 2, 3, 1).flatten(1)
        self.rows = torch.empty(0)

    def fill(self, cells: Tensor) -> None:
        self.rows = F.pad(cells, (0, 0, 1, 1, 1, 1)).flatten(0, 1)
        self.line = cells.shape[1] + 2
        self.around = (np.arange(-1, 2)[:, None] * self.line + np.arange(-1, 2)).ravel()

    def _places(self, cells: Sequence[np.ndarray]) -> np.ndarray:
        return (cells[0] + 1) * self.line + cells[1] + 1

    def _moved(self, places: np.ndarray) -> Tensor:
        return torch.from_numpy(places.ravel()).to(self.rows.device, non_blocking=True)

    def write(self, cells: Sequence[np.ndarray], values: Tensor) -> None:
        self.rows.index_copy_(0, self._moved(self._places(cells)), values)

    def read(self, cells: Sequence[np.ndarray]) -> Tensor:
        """The convolution's output (n, C) at these rows and columns."""
        patches = self.rows.index_select(0, self._moved(self._places(cells)[:, None] + self.around))
        return F.linear(patches.view(len(cells[0]), -1), self.weight, self.conv.bias)


def proposal_outputs(rcnn: RCNN, features: Tensor, stages: Sequence[Convolved] = ()) -> Tensor:
    """`anchor_outputs` of a whole map (1, C, H, W). `stages` get the layers' inputs."""
    for index, conv in enumerate(rcnn.proposal_convs()):
        if stages:
            stages[index].fill(features[0].permute(1, 2, 0))
        features = conv(features).relu_()
    return rcnn.anchor_outputs(features[0].permute(1, 2, 0))


def proposal_macs(rcnn: RCNN, cells: int) -> int:
    return cells * sum(own.numel() for own in rcnn.rpn_head.parameters() if own.ndim > 1)


class LocalLevel:
    """One level of the pyramid, with the proposal head on it.

    `planes` is its map as RoIAlign takes it, and `moved` marks where the last frame changed that.
    """

    def __init__(self, level: Any, rcnn: RCNN, keeps: bool) -> None:
        self.level, self.rcnn = level, rcnn
        convs = [level.smooth, *rcnn.proposal_convs()]
        self.stages = list(map(Convolved, convs)) if keeps and level.stride <= REGION else []
        self.moved: np.ndarray | None = None

    def update(self, tokens: Tensor, changed: np.ndarray | None) -> int:
        """From the encoder's output (rows, columns, C). Returns the multiply-adds."""
        if changed is not None and self.stages and changed.mean() < _DENSE_FROM:
            return self._update_near(tokens, changed)
        lateral = self.level.lateral(tokens[None])
        self.features = self.level(lateral)
        if self.stages:
            self.stages[0].fill(lateral[0])
        self.outputs = proposal_outputs(self.rcnn, self.features, self.stages[1:])
        self.planes = self.features.contiguous().float()
        self.moved, cells = None, lateral.shape[1] * lateral.shape[2]
        lateral_macs = self.level.lateral_macs(tokens.shape[0] * tokens.shape[1])
        return (
            lateral_macs
            + cells * self.level.smooth.weight.numel()
            + proposal_macs(self.rcnn, cells)
        )

    def _update_near(self, tokens: Tensor, changed: np.ndarray) -> int:
        level, side = self.level, REGION // self.level.stride
        y, x = np.divmod(with_repeats(np.flatnonzero(changed)), changed.shape[1])
        values = level.lateral(tokens[y, x][:, None, None]).flatten(0, 2)
        down, across = np.indices((side, side))
        cells = tuple(
            (side * own[:, None, None] + step).ravel() for own, step in ((y, down), (x, across))
        )
        reach: np.ndarray = changed.view(np.uint8).repeat(side, 0).repeat(side, 1)
        macs = level.lateral_macs(len(y))
        for stage in self.stages:
            stage.write(cells, values)
            reach = cv2.dilate(reach, _NEIGHBOURS)
            places = with_repeats(np.flatnonzero(reach))
            cells, at = (
                np.divmod(places, reach.shape[1]),
                torch.from_numpy(places).to(values.device),
            )
            values, macs = stage.read(cells), macs + len(places) * stage.weight.numel()
            if stage is self.stages[0]:
                values, self.moved = level.smooth_norm(values).to(stage.rows.dtype), reach
                self.planes[0].flatten(1).index_copy_(1, at, values.T.float())
            else:
                values = values.relu_()
        outputs = self.rcnn.anchor_outputs(values)
        self.outputs.flatten(0, 1).index_copy_(0, at, outputs)
        return macs + values.numel() * outputs.shape[1]

    def touches(self, boxes: np.ndarray) -> np.ndarray:
        """Whether RoIAlign would read, for each box, a cell that the last frame changed."""
        if self.moved is None:
            return np.ones(len(boxes), bool)
        sums, limits = cv2.integral(self.moved), self.moved.shape[::-1]
        corners = np.floor(boxes / self.level.stride - 0.5).astype(int)
        left, top = corners[:, :2].clip(0, np.subtract(limits, 1)).T
        right, bottom = (corners[:, 2:] + 2).clip(1, limits).T
        return sums[bottom, right] - sums[top, right] - sums[bottom, left] + sums[top, left] > 0

    def tensors(self) -> list[Tensor]:
        return [self.planes, self.outputs, *(stage.rows for stage in self.stages)]


class LocalHeads:
    """`macs` are the last frame's. A proposal with the same box and cells is not run again."""

    def __init__(self, model: Any) -> None:
        self.neck, self.rcnn = model.neck, model.rcnn
        self.keeps = model.reuse.heads == "sparse" and model.period > 1
        self.levels = [LocalLevel(level, self.rcnn, self.keeps) for level in self.neck.levels]
        self.macs_per_proposal = self.rcnn.macs_per_proposal()
        self.proposals = self.verdicts = torch.empty(0)
        self.macs = 0

    def __call__(self, tokens: Tensor, changed: np.ndarray | None, shape: tuple[int, int]) -> Any:
        self.macs = 0
        if changed is None or changed.any():
            self.macs = sum(level.update(tokens, changed) for level in self.levels)
            outputs = [level.outputs for level in self.levels]
            for top in self.neck.with_top([self.levels[-1].features])[1:]:
                outputs.append(proposal_outputs(self.rcnn, top))
                self.macs += proposal_macs(self.rcnn, top.shape[2] * top.shape[3])
            self._classify(self.rcnn.propose(outputs, shape), self.keeps and changed is not None)
        return self.rcnn.select(self.proposals, self.verdicts, shape)

    def _classify(self, proposals: Tensor, may_reuse: bool) -> None:
        planes = [level.planes for level in self.levels]
        if may_reuse and len(proposals) and len(self.proposals):
            same, earlier = (proposals[:, None] == self.proposals).all(2).max(1)
            owners = self.rcnn.roi_head.bbox_roi_extractor.map_roi_levels(
                F.pad(proposals, (1, 0)), len(planes)
            )
            boxes = proposals.cpu().numpy()
            touched = torch.from_numpy(np.stack([level.touches(boxes) for level in self.levels]))
            fresh = ~same | touched.to(same.device).gather(0, owners[None])[0]
            verdicts, run = self.verdicts[earlier], proposals[fresh]
            verdicts[fresh] = self.rcnn.classify(planes, run)
        else:
            verdicts, run = self.rcnn.classify(planes, proposals), proposals
        self.proposals, self.verdicts = proposals, verdicts
        self.macs += len(run) * self.macs_per_proposal

    def tensors(self) -> list[Tensor]:
        return [own for level in self.levels for own in level.tensors()] if self.keeps else []
