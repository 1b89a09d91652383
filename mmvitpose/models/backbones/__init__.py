from mmvitpose.models.backbones.expert_vit import ExpertViT
from mmvitpose.models.backbones.vit import ViT

__all__ = ["ExpertViT", "ViT"]
