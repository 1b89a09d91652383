from mmvitpose.engine.hooks.checkpoint import CheckpointHook
from mmvitpose.engine.hooks.detection_pictures import DetectionVisualizationHook
from mmvitpose.engine.hooks.logger import LoggerHook
from mmvitpose.engine.hooks.pose_pictures import PoseVisualizationHook
from mmvitpose.engine.hooks.progress import ProgressHook
from mmvitpose.engine.hooks.reconstructions import ReconstructionHook
from mmvitpose.engine.hooks.reid_pictures import ReIDVisualizationHook
from mmvitpose.engine.hooks.results import ResultsHook
from mmvitpose.engine.hooks.segment_pictures import SegmentVisualizationHook

__all__ = [
    "CheckpointHook",
    "DetectionVisualizationHook",
    "LoggerHook",
    "PoseVisualizationHook",
    "ProgressHook",
    "ReIDVisualizationHook",
    "ReconstructionHook",
    "ResultsHook",
    "SegmentVisualizationHook",
]
