from mmvitpose.models.heads.base import BaseHeatmapHead
from mmvitpose.models.heads.bilinear import BilinearHead
from mmvitpose.models.heads.vitpose import ClassicHead, SimpleHead

__all__ = ["BaseHeatmapHead", "BilinearHead", "ClassicHead", "SimpleHead"]
