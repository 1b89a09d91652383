"""Models as ONNX graphs: what is traced for each task, and the stand-in that runs the file."""

from mmvitpose.models.exported.base import Exported, Graph, open_exported
from mmvitpose.models.exported.pose import ExportedPose
from mmvitpose.models.exported.reid import ExportedReID
from mmvitpose.models.exported.segmenter import ExportedSegmenter

__all__ = [
    "Exported",
    "ExportedPose",
    "ExportedReID",
    "ExportedSegmenter",
    "Graph",
    "open_exported",
]
