from collections.abc import Sequence
from typing import Any

import torch
from mmpose.datasets.transforms import GenerateTarget
from mmpose.models import TopdownPoseEstimator
from mmpose.structures import PoseDataSample
from torch import Tensor
from torch.compiler import is_exporting

from mmvitpose.errors import InputError, suggestion
from mmvitpose.models.backbones import ExpertViT, TransPose, ViT
from mmvitpose.models.heads.base import BaseHeatmapHead, is_batched, merge_mirrored
from mmvitpose.registry import MODELS
from mmvitpose.structures import PoseBatch, PosePredictions

TEST_OPTIONS = ("flip_test", "flip_mode", "shift_heatmap", "shift_coords", "output_heatmaps")
Labels = PoseBatch | list[PoseDataSample]


@MODELS.register_module()
class PoseEstimator(TopdownPoseEstimator):
    """Top-down pose estimation on whole batches.

    A stock head or pipeline works too, through mmpose's per-instance code. `dataset` names the
    decoder and expert to take from a checkpoint that has several.
    """

    task = "pose"

    def __init__(
        self,
        backbone: dict[str, Any],
        head: dict[str, Any],
        neck: dict[str, Any] | None = None,
        data_preprocessor: dict[str, Any] | None = None,
        train_cfg: dict[str, Any] | None = None,
        test_cfg: dict[str, Any] | None = None,
        distiller: dict[str, Any] | None = None,
        dataset: str | None = None,
    ) -> None:
        for key in (test_cfg or {}).keys() - TEST_OPTIONS:
            raise InputError(
                f"Unknown config key `model.test_cfg.{key}`.{suggestion(key, TEST_OPTIONS)}"
            )
        preprocessor = MODELS.build(data_preprocessor or dict(type="mmvitpose.BatchPreprocessor"))
        super().__init__(backbone, neck, head, train_cfg, test_cfg, preprocessor)
        check_width(self, head)
        self._stock_targets = GenerateTarget(head["decoder"]) if head.get("decoder") else dict
        self.dataset = dataset
        self.distiller = MODELS.build(distiller) if distiller else None
        if self.distiller is not None:
            self.distiller.check(self)

    def init_weights(self) -> None:
        starts_anew = not getattr(self.backbone, "is_init", True)
        if self.dataset and starts_anew and not hasattr(self, "heads"):
            raise InputError(
                "`model.dataset` chooses a part of the checkpoint in `load_from`, which is not set."
            )
        super().init_weights()

    @property
    def has_batched_head(self) -> bool:
        return is_batched(self.head)

    def _is_batched(self, labels: Labels) -> bool:
        return self.has_batched_head and isinstance(labels, PoseBatch)

    def check_dataset(self, metainfo: dict[str, Any]) -> None:
        """Refuse a dataset that this model cannot learn or be scored on."""
        for name, own in metainfo.get("datasets", {}).items():
            if own.get("keypoint_id2name") != metainfo.get("keypoint_id2name"):
                raise InputError(
                    f"The dataset {name} has other keypoints than the first, so it needs its own "
                    "decoder. Use `model.type=MultiDatasetEstimator`."
                )
        check_keypoint_count(self.head, metainfo, "model.head")
        if (
            self.test_cfg.get("flip_test")
            and not self.has_batched_head
            and metainfo.get("flip_indices", ()) is None
        ):
            raise InputError("The flip pairs are unknown. Set `model.test_cfg.flip_test=False`.")

    def loss(self, inputs: Tensor, data_samples: Any) -> dict[str, Tensor]:
        if self.distiller is not None:
            return self.distiller.loss(self, inputs, data_samples)
        if self._is_batched(data_samples):
            features = self.extract_feat(inputs)
            return self.head.batch_loss(features, data_samples.keypoints, data_samples.visible)
        if isinstance(data_samples, PoseBatch):
            samples = data_samples.data_samples(self._stock_targets)
            data_samples = [sample.to(inputs.device) for sample in samples]
        return super().loss(inputs, data_samples)

    def predict(self, inputs: Tensor, data_samples: Labels) -> list[PoseDataSample]:
        return list(self.predict_batch(inputs, data_samples))

    def predict_batch(self, inputs: Tensor, data_samples: Any) -> Sequence[PoseDataSample]:
        """`predict`, without building data samples until one is read."""
        if not self._is_batched(data_samples):
            if isinstance(data_samples, PoseBatch):
                data_samples = data_samples.data_samples()
            return super().predict(inputs, data_samples)
        heatmaps = self.heatmaps(inputs, data_samples.instances[0]["flip_indices"])
        keypoints, scores = (own.detach().cpu().numpy() for own in self.head.locate(heatmaps))
        kept = heatmaps.detach() if self.test_cfg.get("output_heatmaps") else None
        return PosePredictions(data_samples, data_samples.in_photos(keypoints), scores, kept)

    def heatmaps(self, images: Tensor, flip_indices: Sequence[int] | None) -> Tensor:
        """The float32 maps to decode, with the flip test if it is on and the pairs are known."""
        if not self.test_cfg.get("flip_test") or flip_indices is None:
            return self._forward(images).float()
        views = [images, images.flip(-1)]
        if images.is_cpu and not is_exporting():  # where a larger batch only costs memory
            plain, mirrored = map(self._forward, views)
        else:
            plain, mirrored = self._forward(torch.cat(views)).unflatten(0, (2, -1))
        shift = self.test_cfg.get("shift_heatmap", False) or not getattr(self.head, "udp", True)
        return merge_mirrored(plain, mirrored, flip_indices, shift)


def check_width(model: PoseEstimator, head: dict[str, Any]) -> None:
    if type(model.backbone) in (ViT, ExpertViT, TransPose) and not model.with_neck:
        width = model.backbone.width
        if width != head.get("in_channels", width):
            raise InputError(f"The backbone is {width} wide. Set `model.head.in_channels={width}`.")


def check_keypoint_count(head: Any, metainfo: dict[str, Any], key: str) -> None:
    if "num_keypoints" not in metainfo:
        raise InputError("The dataset has no keypoints, which a pose model needs.")
    wanted, name = metainfo["num_keypoints"], metainfo["dataset_name"]
    if isinstance(head, BaseHeatmapHead) and head.out_channels != wanted:
        raise InputError(
            f"The head predicts {head.out_channels} keypoints, but the dataset {name} "
            f"has {wanted}. Set `{key}.out_channels={wanted}`."
        )
