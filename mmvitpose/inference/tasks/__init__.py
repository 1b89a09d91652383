"""What `Predictor` does with each kind of model."""

from mmvitpose.inference.tasks.base import Task, task_for
from mmvitpose.inference.tasks.detection import DetectionTask
from mmvitpose.inference.tasks.pose import PoseTask
from mmvitpose.inference.tasks.reid import ReIDTask
from mmvitpose.inference.tasks.segmentation import SegmentationTask

__all__ = ["DetectionTask", "PoseTask", "ReIDTask", "SegmentationTask", "Task", "task_for"]
