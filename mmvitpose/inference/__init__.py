from mmvitpose.inference.embedding import embed, search
from mmvitpose.inference.explaining import explain
from mmvitpose.inference.model import init_model

__all__ = ["embed", "explain", "init_model", "search"]
