train_cfg = dict(max_epochs=120, val_interval=10)

auto_scale_lr = dict(base_batch_size=32)
optim_wrapper = dict(
    optimizer=dict(type="SGD", lr=0.008, momentum=0.9, weight_decay=1e-4),
    paramwise_cfg=dict(custom_keys=dict(bias=dict(lr_mult=2))),
    accumulative_counts=1,
)
param_scheduler = [
    dict(type="LinearLR", start_factor=0.01, begin=0, end=5),
    dict(type="CosineAnnealingLR", eta_min_ratio=0.002, begin=5, end=120),
]
