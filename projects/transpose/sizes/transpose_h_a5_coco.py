_base_ = "mmvitpose::transpose_h_a4_coco.py"

model = dict(backbone=dict(depth=5))
