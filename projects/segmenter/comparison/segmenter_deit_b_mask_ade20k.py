_base_ = "mmvitpose::segmenter_b_mask_ade20k.py"

_start = dict(checkpoint="hf://timm/deit_base_distilled_patch16_384.fb_in1k")
model = dict(
    data_preprocessor=dict(mean=[123.675, 116.28, 103.53], std=[58.395, 57.12, 57.375]),
    backbone=dict(init_cfg=_start),
    distilled=True,
)
