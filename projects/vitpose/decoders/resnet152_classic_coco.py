_base_ = "resnet50_classic_coco.py"

model = dict(backbone=dict(depth=152, init_cfg=dict(checkpoint="torchvision://resnet152")))
