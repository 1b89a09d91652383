from mmvitpose.engine.trained_models import init_model
from mmvitpose.inference.detecting import VideoDetector
from mmvitpose.inference.embedding import embed, search
from mmvitpose.inference.explaining import explain
from mmvitpose.inference.prediction import Prediction
from mmvitpose.inference.predictor import Predictor
from mmvitpose.inference.segmenting import segment

__all__ = [
    "Prediction",
    "Predictor",
    "VideoDetector",
    "embed",
    "explain",
    "init_model",
    "search",
    "segment",
]
