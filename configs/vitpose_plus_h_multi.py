_base_ = "vitpose_plus_b_multi.py"

_start = dict(checkpoint="hf://facebook/vit-mae-huge")
model = dict(
    backbone=dict(arch="huge", expert_width=320, drop_path_rate=0.55, init_cfg=_start),
    head=dict(in_channels=1280),
)
optim_wrapper = dict(paramwise_cfg=dict(layer_decay_rate=0.8))
activation_checkpointing = True
