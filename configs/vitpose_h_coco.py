_base_ = "vitpose_b_coco.py"

_start = dict(checkpoint="hf://facebook/vit-mae-huge")
model = dict(
    backbone=dict(arch="huge", drop_path_rate=0.55, init_cfg=_start),
    head=dict(in_channels=1280),
)
# The paper says 0.8. The released weights were trained with 0.85.
optim_wrapper = dict(paramwise_cfg=dict(layer_decay_rate=0.85))
activation_checkpointing = True  # for a batch of 64 on a 24 GB card
