_base_ = "vitpose_plus_b_multi.py"

_start = dict(checkpoint="hf://facebook/vit-mae-large")
model = dict(
    backbone=dict(arch="large", expert_width=256, drop_path_rate=0.5, init_cfg=_start),
    head=dict(in_channels=1024),
)
optim_wrapper = dict(paramwise_cfg=dict(layer_decay_rate=0.8))
