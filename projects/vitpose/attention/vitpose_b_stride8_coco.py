# A 32x24 grid, which one deconvolution brings to 64x48.
_base_ = "mmvitpose::vitpose_b_coco.py"

model = dict(backbone=dict(patch_stride=8), head=dict(deconv_out_channels=(256,)))
