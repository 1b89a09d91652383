_base_ = "transpose_h_s_coco.py"

_start = dict(checkpoint="hf://timm/hrnet_w48.ms_in1k")
model = dict(
    backbone=dict(stem=dict(width=48), width=96, hidden_width=192, init_cfg=_start),
    head=dict(in_channels=96),
)
train_dataloader = dict(batch_size=14)
auto_scale_lr = dict(base_batch_size=56)  # 4 GPUs x 14
