train_cfg = dict(max_epochs=64, val_interval=8)

auto_scale_lr = dict(base_batch_size=8)
optim_wrapper = dict(
    optimizer=dict(type="SGD", lr=1e-3, momentum=0.9, nesterov=True), accumulative_counts=1
)
param_scheduler = [dict(type="PolyLR", power=0.9, eta_min=1e-5, convert_to_iter_based=True)]
