_base_ = "mmvitpose::vitpose_b_coco.py"

model = dict(backbone=dict(img_size=(256, 256)))
