from mmvitpose.models.backbones import ExpertViT, HRNetStem, ResNetStem, TransPose, ViT
from mmvitpose.models.distillers import (
    Distiller,
    KnowledgeTokenLearner,
    OutputDistiller,
    OutputTokenDistiller,
    Teacher,
    TokenDistiller,
)
from mmvitpose.models.heads import BaseHeatmapHead, BilinearHead, ClassicHead, SimpleHead
from mmvitpose.models.losses import KeypointMSELoss
from mmvitpose.models.mae import MaskedAutoencoder
from mmvitpose.models.multi_dataset import MultiDatasetEstimator
from mmvitpose.models.pose_estimator import PoseEstimator
from mmvitpose.models.preprocessor import BatchPreprocessor
from mmvitpose.models.reid import ReID
from mmvitpose.models.segmenter import LinearDecoder, MaskTransformer, Segmenter
from mmvitpose.models.udp import UDPCodec

__all__ = [
    "BaseHeatmapHead",
    "BatchPreprocessor",
    "BilinearHead",
    "ClassicHead",
    "Distiller",
    "ExpertViT",
    "HRNetStem",
    "KeypointMSELoss",
    "KnowledgeTokenLearner",
    "LinearDecoder",
    "MaskTransformer",
    "MaskedAutoencoder",
    "MultiDatasetEstimator",
    "OutputDistiller",
    "OutputTokenDistiller",
    "PoseEstimator",
    "ReID",
    "ResNetStem",
    "Segmenter",
    "SimpleHead",
    "Teacher",
    "TokenDistiller",
    "TransPose",
    "UDPCodec",
    "ViT",
]
