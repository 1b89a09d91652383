# For small datasets and short runs. The cosine spans the run, whatever its length.
train_cfg = dict(max_epochs=50, val_interval=10)

auto_scale_lr = dict(base_batch_size=16)
optim_wrapper = dict(
    optimizer=dict(type="AdamW", lr=4e-4, betas=(0.9, 0.99), weight_decay=0.05),
    constructor="LayerDecayConstructor",
    paramwise_cfg=dict(layer_decay_rate=0.9),
    clip_grad=dict(max_norm=1.0),
    accumulative_counts=1,
)
param_scheduler = [
    dict(type="LinearLR", start_factor=0.01, begin=0, end=3, convert_to_iter_based=True),
    dict(type="CosineAnnealingLR", convert_to_iter_based=True),
]
