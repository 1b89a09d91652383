_base_ = "mmvitpose::vitpose_b_coco.py"

model = dict(backbone=dict(init_cfg=dict(checkpoint="work_dirs/mae_b_coco_aic")))
