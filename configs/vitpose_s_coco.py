_base_ = "vitpose_b_coco.py"

_start = dict(
    checkpoint="pretrained/mae_pretrain_vit_small.pth",
    if_missing="Size S starts from its authors' MAE ViT-S, which is not on the hub. Save their "
    "file there, or use vitpose_s_dinov2_coco.py, which fetches its own start.",
)
model = dict(
    backbone=dict(arch="small", drop_path_rate=0.1, init_cfg=_start),
    head=dict(in_channels=384),
)
optim_wrapper = dict(paramwise_cfg=dict(layer_decay_rate=0.8))
