from mmvitpose.models.backbones import ViT
from mmvitpose.models.heads import BaseHeatmapHead, ClassicHead, SimpleHead
from mmvitpose.models.losses import KeypointMSELoss
from mmvitpose.models.pose_estimator import PoseEstimator
from mmvitpose.models.preprocessor import BatchPreprocessor
from mmvitpose.models.udp import UDPCodec

__all__ = [
    "BaseHeatmapHead",
    "BatchPreprocessor",
    "ClassicHead",
    "KeypointMSELoss",
    "PoseEstimator",
    "SimpleHead",
    "UDPCodec",
    "ViT",
]
