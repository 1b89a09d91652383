_base_ = "segmenter_t_mask_ade20k.py"

_start = dict(checkpoint="hf://timm/vit_base_patch16_384.augreg_in21k_ft_in1k")
model = dict(backbone=dict(arch="base", init_cfg=_start))
