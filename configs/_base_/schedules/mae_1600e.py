train_cfg = dict(max_epochs=1600)

auto_scale_lr = dict(base_batch_size=4096)
optim_wrapper = dict(
    # MAE's 1.5e-4 for every 256 images.
    optimizer=dict(type="AdamW", lr=2.4e-3, betas=(0.9, 0.95), weight_decay=0.05),
    constructor="LayerDecayConstructor",
    paramwise_cfg=dict(layer_decay_rate=1),
    accumulative_counts=1,
)
param_scheduler = [
    dict(type="LinearLR", start_factor=0.001, begin=0, end=40, convert_to_iter_based=True),
    dict(type="CosineAnnealingLR", begin=40, end=1600, convert_to_iter_based=True),
]
