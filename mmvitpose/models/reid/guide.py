from typing import Any, Literal

import torch
import torch.nn.functional as F
from torch import Tensor

from mmvitpose.errors import InputError, check_choice
from mmvitpose.models.frozen_pose import FrozenPose


class PoseGuide(FrozenPose):
    """Says where in a crop the person is. It sees the crop `before` or `after` random erasing.

    Without a `checkpoint`, the config in `train_first` is trained for its `epochs` to make one.
    """

    def __init__(
        self,
        checkpoint: str | None = None,
        timing: Literal["before", "after"] = "before",
        train_first: dict[str, Any] | None = None,
        **options: Any,
    ) -> None:
        check_choice("The pose model's timing", timing, ("before", "after"))
        if not (checkpoint or train_first):
            raise InputError("Name a trained pose model in `model.pose.checkpoint`.")
        super().__init__(checkpoint or "", **options)
        self.timing = timing
        self.train_first = train_first

    def use(self, model: Any, learner: Any, *args: Any) -> None:  # type: ignore[override]
        super().use(model, learner, *args)
        self._black = learner.data_preprocessor.offset

    @torch.no_grad()
    def person_map(self, images: Tensor) -> Tensor:
        """(B, 1, H, W), from 0 to 1: the strongest joint at each pixel of normalised crops."""
        height, width = images.shape[2:]
        aspect = self.size[1] / self.size[0]
        across, down = (
            max(0, round((wanted - side) / 2))
            for wanted, side in ((height * aspect, width), (width / aspect, height))
        )
        padded = F.pad(images - self._black, (across, across, down, down)) + self._black
        joints = self.heatmaps(padded, [side // 4 for side in self.size])
        strongest = joints.amax(1, keepdim=True).clamp(0, 1)
        whole = F.interpolate(strongest, padded.shape[2:], mode="bilinear")
        return whole[..., down : down + height, across : across + width]

    def visible_map(
        self, images: Tensor, erased: Tensor, hidden: Tensor, timing: str = ""
    ) -> Tensor:
        """`person_map` for crops that became `erased` where `hidden` (B, 1, H, W) is True."""
        if (timing or self.timing) == "after":
            return self.person_map(erased)
        return self.person_map(images) * ~hidden


def erase(images: Tensor, boxes: Tensor) -> tuple[Tensor, Tensor]:
    """Normalised crops with noise in one box (B, 4) each, and the mask (B, 1, H, W) of those."""
    left, top, right, bottom = boxes.T[..., None, None, None]
    y, x = (torch.arange(side, device=images.device) for side in images.shape[2:])
    hidden = ((x >= left) & (x < right)) & ((y[:, None] >= top) & (y[:, None] < bottom))
    return torch.where(hidden, torch.randn_like(images), images), hidden
