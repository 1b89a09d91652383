_base_ = "mmvitpose::segmenter_b_mask_ade20k.py"

_start = dict(checkpoint="hf://timm/vit_base_patch8_224.augreg_in21k_ft_in1k")
model = dict(backbone=dict(patch_size=8, init_cfg=_start))
