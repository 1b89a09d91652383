from mmvitpose.models.backbones.vit import ViT

__all__ = ["ViT"]
