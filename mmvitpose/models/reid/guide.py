from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from mmvitpose.errors import InputError, check_choice
from mmvitpose.models.frozen_pose import FrozenPose
from mmvitpose.models.reid.augment import move
from mmvitpose.structures import PersonBatch

_MOST_REMEMBERED = 200_000  # 1.2 GB of the host's memory, at a pose input of 256x192


class PoseGuide(FrozenPose):
    """Says where in a crop the person is. It sees the crop `before` or `after` random erasing.

    With `remember`, each crop's map from before is made once, and then moved with the crop.
    Without a `checkpoint`, the config in `train_first` is trained for its `epochs` to make one.
    """

    def __init__(
        self,
        checkpoint: str | None = None,
        timing: Literal["before", "after"] = "before",
        remember: bool = True,
        train_first: dict[str, Any] | None = None,
        **options: Any,
    ) -> None:
        check_choice("The pose model's timing", timing, ("before", "after"))
        if not (checkpoint or train_first):
            raise InputError("Name a trained pose model in `model.pose.checkpoint`.")
        super().__init__(checkpoint or "", **options)
        self.timing = timing
        self.remember = remember
        self.train_first = train_first
        self._known: dict[str, tuple[int, np.ndarray]] = {}

    def visible_map(
        self, images: Tensor, labels: PersonBatch, erased: Tensor, hidden: Tensor, timing: str = ""
    ) -> Tensor:
        """`person_map` for `images` that were moved, and then `erased` where `hidden` is True."""
        if (timing or self.timing) == "after":
            return self.person_map(erased)
        if self.remember:
            return move(self.person_map(images, labels.instances), labels.moves) * ~hidden
        return self.person_map(move(images, labels.moves, self.learner_input.offset)) * ~hidden

    @torch.no_grad()
    def person_map(self, images: Tensor, crops: Sequence[dict[str, Any]] = ()) -> Tensor:
        """(B, 1, H, W), from 0 to 1: the strongest joint at each pixel of normalised crops.

        The map of each of `crops` serves again for as long as its `img_path` has its `checksum`.
        """
        height, width = images.shape[2:]
        aspect = self.size[1] / self.size[0]
        across, down = (
            max(0, round((wanted - side) / 2))
            for wanted, side in ((height * aspect, width), (width / aspect, height))
        )
        strongest = self._recall(crops)
        if strongest is None:  # for the whole batch, so that a resumed run rounds the same way
            black = self.learner_input.offset
            padded = F.pad(images - black, (across, across, down, down)) + black
            joints = self.heatmaps(padded, [side // 4 for side in self.size])
            strongest = joints.amax(1, keepdim=True).clamp(0, 1).half()
            if crops and len(self._known) < _MOST_REMEMBERED:
                for crop, own in zip(crops, strongest.cpu().numpy(), strict=True):
                    self._known[crop["img_path"]] = crop["checksum"], own.copy()
        size = height + 2 * down, width + 2 * across
        whole = F.interpolate(strongest.to(images.device).float(), size, mode="bilinear")
        return whole[..., down : down + height, across : across + width]

    def _recall(self, crops: Sequence[dict[str, Any]]) -> Tensor | None:
        maps = [
            known[1]
            for crop in crops
            if (known := self._known.get(crop["img_path"])) and known[0] == crop["checksum"]
        ]
        return torch.from_numpy(np.stack(maps)) if maps and len(maps) == len(crops) else None
