_base_ = [
    "_base_/models/vitpose.py",
    "_base_/data/multi_plus.py",
    "_base_/schedules/vitpose_210e.py",
    "_base_/runtime.py",
]

_keypoints = dict(coco=17, aic=14, mpii=16, ap10k=17, apt36k=17, wholebody=133)
model = dict(
    type="MultiDatasetEstimator",
    backbone=dict(type="ExpertViT", expert_width=192),
    heads={name: dict(out_channels=count) for name, count in _keypoints.items()},
)
auto_scale_lr = dict(base_batch_size=1024)  # 8 GPUs x 128
optim_wrapper = dict(optimizer=dict(lr=1e-3))
