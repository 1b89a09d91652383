train_cfg = dict(max_epochs=230, val_interval=10)

optim_wrapper = dict(
    optimizer=dict(type="Adam", lr=1e-4),
    constructor="LayerDecayConstructor",
    paramwise_cfg=dict(layer_decay_rate=1),
    accumulative_counts=1,
)
param_scheduler = [dict(type="CosineAnnealingLR", eta_min_ratio=0.1)]  # over the whole run
