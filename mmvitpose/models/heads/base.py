from collections.abc import Sequence
from typing import Any

import torch
from mmengine.structures import InstanceData, PixelData
from mmpose.models import HeatmapHead
from mmpose.models.utils.tta import flip_heatmaps
from mmpose.structures import PoseDataSample
from torch import Tensor

from mmvitpose.errors import InputError
from mmvitpose.limits import check_keypoint_limit
from mmvitpose.models.msra import decode_without_udp
from mmvitpose.models.udp import UDPCodec, peaks


class BaseHeatmapHead(HeatmapHead):
    """mmpose's `HeatmapHead`, with targets, accuracy and decoding done on whole batches.

    A subclass overrides `forward` or `heatmap_loss`. Given one of mmpose's codecs as `decoder`,
    the head uses that instead of batched UDP, one instance at a time.
    """

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        sigma: float = 2.0,
        blur_kernel_size: int = 11,
        **layers: Any,
    ) -> None:
        check_keypoint_limit("The head", out_channels)
        super().__init__(in_channels, out_channels, **layers)
        self.codec = UDPCodec(sigma, blur_kernel_size)
        self.udp = True

    def set_udp(self, udp: bool) -> None:
        """Follow the weights: a head that was trained without UDP has its peaks elsewhere."""
        self.udp = udp or self.decoder is not None

    def locate(self, heatmaps: Tensor) -> tuple[Tensor, Tensor]:
        """Keypoints (B, K, 2), with the crop's corner pixels at 0 and 1, and scores (B, K)."""
        return self.codec.decode(heatmaps) if self.udp else decode_without_udp(heatmaps)

    def heatmap_loss(self, heatmaps: Tensor, targets: Tensor, weights: Tensor) -> dict[str, Tensor]:
        """Terms from float32 maps (B, K, H, W) and weights (B, K). Those named `loss*` add up."""
        return {
            "loss_kpt": self.loss_module(heatmaps, targets, weights),
            "acc_pose": peak_accuracy(heatmaps.detach(), targets, weights),
        }

    def batch_loss(
        self, features: Sequence[Tensor], keypoints: Tensor, visible: Tensor
    ) -> dict[str, Tensor]:
        return self.keypoint_loss(self(features).float().contiguous(), keypoints, visible)

    def keypoint_loss(
        self, heatmaps: Tensor, keypoints: Tensor, visible: Tensor
    ) -> dict[str, Tensor]:
        if not self.udp:
            raise InputError(
                "This head was trained without UDP. Fine-tune it with `load_from` before it "
                "learns or teaches a token."
            )
        targets, weights = self.codec.encode(keypoints, visible, heatmaps.shape[2:])
        return self.heatmap_loss(heatmaps, targets, weights)

    def loss(
        self,
        feats: Sequence[Tensor],
        batch_data_samples: Sequence[PoseDataSample],
        train_cfg: dict | None = None,
    ) -> dict[str, Tensor]:
        targets = torch.stack([sample.gt_fields.heatmaps for sample in batch_data_samples])
        weights = [sample.gt_instance_labels.keypoint_weights for sample in batch_data_samples]
        return self.heatmap_loss(self(feats).float(), targets, torch.cat(weights))

    def predict(
        self, feats: Any, batch_data_samples: Sequence[PoseDataSample], test_cfg: dict | None = None
    ) -> list[InstanceData] | tuple[list[InstanceData], list[PixelData]]:
        test_cfg, first = test_cfg or {}, batch_data_samples[0]
        if test_cfg.get("flip_test"):
            shift = test_cfg.get("shift_heatmap", False) or not self.udp
            heatmaps = merge_mirrored(self(feats[0]), self(feats[1]), first.flip_indices, shift)
        else:
            heatmaps = self(feats).float()
        if self.decoder is not None:
            instances = self.decode(heatmaps)
        else:
            keypoints, scores = (own.detach().cpu().numpy() for own in self.locate(heatmaps))
            instances = [
                InstanceData(keypoints=points[None] * first.input_size, keypoint_scores=score[None])
                for points, score in zip(keypoints, scores, strict=True)
            ]
        if test_cfg.get("output_heatmaps"):
            return instances, [PixelData(heatmaps=maps) for maps in heatmaps.detach()]
        return instances


def is_batched(head: Any) -> bool:
    """Whether a head is one of ours and uses our codec, not one of mmpose's."""
    return isinstance(head, BaseHeatmapHead) and head.decoder is None


def merge_mirrored(
    heatmaps: Tensor, mirrored: Tensor, flip_indices: Sequence[int], shift: bool
) -> Tensor:
    """The flip test: average a crop's heatmaps with those of its mirror image, in float32."""
    order = torch.tensor(flip_indices).to(mirrored.device, non_blocking=True)
    restored = flip_heatmaps(mirrored.contiguous().index_select(1, order), shift_heatmap=shift)
    return restored.float().add_(heatmaps).mul_(0.5)


def peak_accuracy(heatmaps: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
    """mmpose's `acc_pose`: the share of peaks within 5% of the map from their target's."""
    (x, y, _), (target_x, target_y, _) = peaks(heatmaps), peaks(targets)
    height, width = heatmaps.shape[2:]
    # mmpose divides x by the height and y by the width; so do we, to keep logs comparable.
    close = torch.hypot((x - target_x) / height, (y - target_y) / width) < 0.05
    labelled = weights > 0
    counts = labelled.sum(0)
    per_keypoint = (close & labelled).sum(0) / counts.clamp(min=1)
    return per_keypoint.sum() / (counts > 0).sum().clamp(min=1)
