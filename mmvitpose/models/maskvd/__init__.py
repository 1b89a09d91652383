from mmvitpose.models.maskvd.model import MaskVD
from mmvitpose.models.maskvd.pyramid import SimplePyramid
from mmvitpose.models.maskvd.stream import Stream

__all__ = ["MaskVD", "SimplePyramid", "Stream"]
