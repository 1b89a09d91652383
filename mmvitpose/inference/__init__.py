from mmvitpose.inference.explaining import explain
from mmvitpose.inference.model import init_model

__all__ = ["explain", "init_model"]
