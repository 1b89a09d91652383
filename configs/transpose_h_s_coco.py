_base_ = "transpose_r_a3_coco.py"

_stem = dict(_delete_=True, type="HRNetStem", width=32)
_start = dict(checkpoint="hf://timm/hrnet_w32.ms_in1k")
model = dict(
    backbone=dict(stem=_stem, width=64, depth=4, num_heads=1, hidden_width=128, init_cfg=_start),
    head=dict(in_channels=64, deconv_out_channels=()),  # the stem has the heatmaps' stride
)
train_cfg = dict(max_epochs=240)
train_dataloader = dict(batch_size=16)
auto_scale_lr = dict(base_batch_size=64)  # 4 GPUs x 16
