from mmvitpose.models.backbones import ExpertViT, ViT
from mmvitpose.models.distillers import (
    Distiller,
    KnowledgeTokenLearner,
    OutputDistiller,
    OutputTokenDistiller,
    Teacher,
    TokenDistiller,
)
from mmvitpose.models.heads import BaseHeatmapHead, ClassicHead, SimpleHead
from mmvitpose.models.losses import KeypointMSELoss
from mmvitpose.models.mae import MaskedAutoencoder
from mmvitpose.models.multi_dataset import MultiDatasetEstimator
from mmvitpose.models.pose_estimator import PoseEstimator
from mmvitpose.models.preprocessor import BatchPreprocessor
from mmvitpose.models.udp import UDPCodec

__all__ = [
    "BaseHeatmapHead",
    "BatchPreprocessor",
    "ClassicHead",
    "Distiller",
    "ExpertViT",
    "KeypointMSELoss",
    "KnowledgeTokenLearner",
    "MaskedAutoencoder",
    "MultiDatasetEstimator",
    "OutputDistiller",
    "OutputTokenDistiller",
    "PoseEstimator",
    "SimpleHead",
    "Teacher",
    "TokenDistiller",
    "UDPCodec",
    "ViT",
]
