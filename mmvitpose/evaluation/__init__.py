from mmvitpose.evaluation.coco import CocoMetric, CocoWholeBodyMetric
from mmvitpose.evaluation.evaluator import OrderedEvaluator

__all__ = ["CocoMetric", "CocoWholeBodyMetric", "OrderedEvaluator"]
