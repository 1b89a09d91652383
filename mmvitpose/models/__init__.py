from mmvitpose.models.backbones import (
    DetectionViT,
    ExpertViT,
    HRNetStem,
    ResNetStem,
    TransPose,
    ViT,
)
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
from mmvitpose.models.maskvd import MaskVD, SimplePyramid
from mmvitpose.models.multi_dataset import MultiDatasetEstimator
from mmvitpose.models.pose_estimator import PoseEstimator
from mmvitpose.models.preprocessor import BatchPreprocessor, FramePreprocessor
from mmvitpose.models.reid import ReID
from mmvitpose.models.segmenter import LinearDecoder, MaskTransformer, Segmenter
from mmvitpose.models.udp import UDPCodec

__all__ = [
    "BaseHeatmapHead",
    "BatchPreprocessor",
    "BilinearHead",
    "ClassicHead",
    "DetectionViT",
    "Distiller",
    "ExpertViT",
    "FramePreprocessor",
    "HRNetStem",
    "KeypointMSELoss",
    "KnowledgeTokenLearner",
    "LinearDecoder",
    "MaskTransformer",
    "MaskVD",
    "MaskedAutoencoder",
    "MultiDatasetEstimator",
    "OutputDistiller",
    "OutputTokenDistiller",
    "PoseEstimator",
    "ReID",
    "ResNetStem",
    "Segmenter",
    "SimpleHead",
    "SimplePyramid",
    "Teacher",
    "TokenDistiller",
    "TransPose",
    "UDPCodec",
    "ViT",
]
