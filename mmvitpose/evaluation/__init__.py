from mmvitpose.evaluation.coco import CocoMetric, CocoWholeBodyMetric
from mmvitpose.evaluation.detection import DetectionMetric
from mmvitpose.evaluation.evaluator import OrderedEvaluator
from mmvitpose.evaluation.keypoint_errors import KeypointErrors
from mmvitpose.evaluation.multi_dataset import MultiDatasetEvaluator
from mmvitpose.evaluation.reid import ReIDMetric
from mmvitpose.evaluation.segmentation import SegmentationMetric

__all__ = [
    "CocoMetric",
    "CocoWholeBodyMetric",
    "DetectionMetric",
    "KeypointErrors",
    "MultiDatasetEvaluator",
    "OrderedEvaluator",
    "ReIDMetric",
    "SegmentationMetric",
]
