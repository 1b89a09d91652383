_base_ = "mmvitpose::vitpose_b_coco.py"

model = dict(backbone=dict(frozen="ffn"))
