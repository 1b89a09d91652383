_base_ = "mmvitpose::vitpose_b_coco.py"

_start = dict(type="Pretrained", checkpoint="torchvision://resnet50")
model = dict(
    backbone=dict(_delete_=True, type="ResNet", depth=50, init_cfg=_start),
    head=dict(in_channels=2048, deconv_out_channels=(256, 256, 256)),  # from a stride of 32
)
optim_wrapper = dict(optimizer=dict(weight_decay=0), paramwise_cfg=dict(layer_decay_rate=1))
