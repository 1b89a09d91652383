# A CNN, trained on masked frames as it will see them. It is no faster for the masks.
_base_ = "mmvitpose::maskvd_b_kitti.py"

_start = dict(type="Pretrained", checkpoint="torchvision://resnet50")
_resnet = dict(type="ResNet", depth=50, out_indices=(0, 1, 2, 3), norm_eval=True, init_cfg=_start)
_fpn = dict(type="FPN", in_channels=[256, 512, 1024, 2048], out_channels=256, num_outs=5)
model = dict(
    backbone=dict(_resnet, _delete_=True),
    neck=dict(_fpn, _delete_=True),
    canvas=dict(size=(384, 672)),
    reuse=dict(fill="previous"),
)
_base_.train_dataloader.dataset.pipeline.insert(1, dict(type="LoadEarlierFrames", period=8))
optim_wrapper = dict(optimizer=dict(lr=1e-4))
