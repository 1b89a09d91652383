from mmvitpose.models.backbones.expert_vit import ExpertViT
from mmvitpose.models.backbones.stems import HRNetStem, ResNetStem
from mmvitpose.models.backbones.transpose import TransPose
from mmvitpose.models.backbones.vit import ViT

__all__ = ["ExpertViT", "HRNetStem", "ResNetStem", "TransPose", "ViT"]
