_base_ = "mmvitpose::transreid_b_market.py"

model = dict(backbone=dict(patch_stride=12))
