from mmvitpose.models.backbones.detection_vit import DetectionViT
from mmvitpose.models.backbones.expert_vit import ExpertViT
from mmvitpose.models.backbones.stems import HRNetStem, ResNetStem
from mmvitpose.models.backbones.transpose import TransPose
from mmvitpose.models.backbones.vit import ViT

__all__ = ["DetectionViT", "ExpertViT", "HRNetStem", "ResNetStem", "TransPose", "ViT"]
