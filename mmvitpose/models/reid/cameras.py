from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from mmvitpose.errors import InputError, first_few

Camera = str | int | None
Cameras = Sequence[Camera] | Tensor | None  # each crop's name, or its row


class CameraEmbedding(nn.Module):
    """A learned vector for each named camera. A crop of no stated camera gets their mean."""

    def __init__(self, names: Sequence[Camera], width: int, factor: float) -> None:
        super().__init__()
        self.factor = factor
        self.width = width
        self.names: list[str] = []
        self.table: nn.Parameter | None = None
        self.rename(names)

    def rename(self, names: Sequence[Camera], device: torch.device | None = None) -> None:
        """Serve other cameras. The table is made anew if their number differs."""
        before, self.names = self.names, list(map(str, names)) if self.factor else []
        if len(self.names) != len(before):
            table = nn.init.trunc_normal_(torch.empty(len(self.names), self.width), std=0.02)
            self.table = nn.Parameter(table.to(device)) if self.names else None

    def check(self, cameras: Sequence[Camera]) -> None:
        unknown = {str(camera) for camera in cameras if camera is not None} - set(self.names)
        if unknown and self.names:
            raise InputError(
                f"The camera {first_few(sorted(unknown))} is not among those of the training data "
                f"({first_few(self.names, 12)}), so the model has no vector for it. Test on those "
                "cameras, or train with `model.camera_factor=0`."
            )

    def rows(self, cameras: Sequence[Camera]) -> Tensor:
        """Each camera's place among `names`, or -1 for none."""
        self.check(cameras)
        return torch.tensor([-1 if own is None else self.names.index(str(own)) for own in cameras])

    def forward(self, tokens: Tensor, cameras: Cameras) -> Tensor:
        """Add to tokens (B, N, C)."""
        if self.table is None:
            return tokens
        cameras = [None] if cameras is None else cameras
        rows = cameras if isinstance(cameras, Tensor) else self.rows(cameras)
        table = torch.cat([self.table, self.table.mean(0, keepdim=True)])
        vectors = F.embedding(rows.to(table.device, non_blocking=True) % len(table), table)
        return tokens + self.factor * vectors[:, None]
