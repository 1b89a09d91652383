from collections.abc import Sequence
from typing import Any

from mmvitpose.checkpoints.checks import check_keypoints
from mmvitpose.errors import InputError
from mmvitpose.models.frozen_pose import FrozenPose

_MAX_STRETCH = 0.03


class Teacher(FrozenPose):
    """A frozen pose model that sees its student's crop, and has its keypoints."""

    role = "teacher"

    def take(
        self, model: Any, student: Any, dataset_meta: dict[str, Any], crop: Sequence[int]
    ) -> None:
        """Teach with `model`, if it suits a student whose crops are (width, height)."""
        check_keypoints(
            f"The teacher {self.checkpoint}",
            model.dataset_meta,
            dataset_meta,
            "A teacher needs the student's keypoints, in the same order.",
        )
        self.use(model, student, crop)
        if model.head.out_channels != student.head.out_channels:
            raise InputError(
                f"The teacher {self.checkpoint} predicts {model.head.out_channels} keypoints, and "
                f"the student {student.head.out_channels}."
            )
        height, width = self.size
        if abs(width / height * crop[1] / crop[0] - 1) > _MAX_STRETCH:
            raise InputError(
                f"The teacher takes crops of {height}x{width} and the student of "
                f"{crop[1]}x{crop[0]}. They see the same crop, so give both one aspect ratio "
                "with `model.backbone.img_size`."
            )
