_base_ = "mmvitpose::segmenter_b_mask_ade20k.py"

model = dict(test_cfg=dict(scales=[0.5, 0.75, 1, 1.25, 1.5, 1.75], flip=True))
