_base_ = "vitpose_b_stride8_coco.py"

model = dict(backbone=dict(attention=dict(window=(8, 8), shift=True)))
