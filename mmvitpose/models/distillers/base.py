from collections.abc import Sequence
from typing import Any

from torch import Tensor, nn

from mmvitpose.errors import InputError
from mmvitpose.models.preprocessor import BatchPreprocessor
from mmvitpose.structures import PoseBatch


class Distiller(nn.Module):
    """Trains the `PoseEstimator` whose `distiller` it is. Testing and predicting never use it.

    A subclass overrides `extra_losses`, `prepare` or both. Parameters of its own are trained and
    saved with the student. A `Teacher` among its attributes is loaded when training starts.
    """

    def check(self, student: Any) -> None:
        """Refuse a student that this distiller cannot train. Called as the student is built."""
        if not student.has_batched_head:
            raise InputError("A distiller's student needs one of our heads, without a `decoder`.")
        if not isinstance(student.data_preprocessor, BatchPreprocessor):
            raise InputError("A distiller's student needs our BatchPreprocessor.")

    def prepare(self, student: Any, dataset_meta: dict[str, Any]) -> None:
        """Change the student, once it has its starting weights. A resumed run skips this."""

    def extra_losses(
        self, images: Tensor, features: Sequence[Tensor], heatmaps: Tensor
    ) -> dict[str, Tensor]:
        """Terms named `loss*`, from the student's input, feature maps and float32 heatmaps."""
        return {}

    def loss(self, student: Any, images: Tensor, labels: PoseBatch) -> dict[str, Tensor]:
        if not isinstance(labels, PoseBatch):
            raise InputError("With a distiller, the training pipeline must end with PackCrop.")
        features = student.extract_feat(images)
        heatmaps = student.head(features).float().contiguous()
        losses = student.head.keypoint_loss(heatmaps, labels.keypoints, labels.visible)
        return losses | self.extra_losses(images, features, heatmaps)
