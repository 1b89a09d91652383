_base_ = [
    "_base_/models/reid.py",
    "_base_/data/market.py",
    "_base_/schedules/cosine.py",
    "_base_/runtime.py",
]

default_hooks = dict(visualization=dict(type="ReIDVisualizationHook"))
_start = dict(checkpoint="hf://timm/vit_tiny_patch16_224.augreg_in21k_ft_in1k")
model = dict(backbone=dict(arch="tiny", init_cfg=_start))

train_cfg = dict(max_epochs=60, val_interval=15)
auto_scale_lr = dict(base_batch_size=32)
optim_wrapper = dict(optimizer=dict(lr=3e-4), paramwise_cfg=dict(layer_decay_rate=1))
