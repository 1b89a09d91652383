_base_ = [
    "_base_/models/vitpose.py",
    "_base_/data/multi.py",
    "_base_/schedules/vitpose_210e.py",
    "_base_/runtime.py",
]

_heads = dict(coco=dict(out_channels=17), aic=dict(out_channels=14), mpii=dict(out_channels=16))
model = dict(type="MultiDatasetEstimator", heads=_heads)
auto_scale_lr = dict(base_batch_size=1024)  # 8 GPUs x 128
optim_wrapper = dict(optimizer=dict(lr=1e-3))
