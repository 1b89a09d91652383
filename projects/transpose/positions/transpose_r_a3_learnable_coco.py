_base_ = "mmvitpose::transpose_r_a3_coco.py"

model = dict(backbone=dict(positions="learnable"))
