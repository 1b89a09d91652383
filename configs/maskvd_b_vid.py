_base_ = ["_base_/models/vitdet.py", "_base_/data/frames.py", "_base_/runtime.py"]

default_hooks = dict(visualization=dict(type="DetectionVisualizationHook", frame_rate=25))
model = dict(
    backbone=dict(img_size=(672, 672)),
    rcnn=dict(samples=128, box_loss="giou"),
    canvas=dict(short_side=420),
    period=4,
)

_data = dict(type="ImageNetVID", data_root="data/ILSVRC2015")
train_dataloader = dict(dataset=dict(_data, split="train", every=20))
val_dataloader = dict(dataset=dict(_data, split="val"))
test_dataloader = dict(dataset=dict(_data, split="val"))

# The authors' fine-tuning. They start from a trained ViTDet: `--cfg-options load_from=FILE`.
train_cfg = dict(max_epochs=50, val_interval=10)
auto_scale_lr = dict(base_batch_size=8)
optim_wrapper = dict(
    optimizer=dict(type="AdamW", lr=1e-5, weight_decay=0.1),
    constructor="LayerDecayConstructor",
    paramwise_cfg=dict(layer_decay_rate=1),
    accumulative_counts=8,
)
param_scheduler = [
    dict(type="LinearLR", start_factor=0.01, begin=0, end=5, convert_to_iter_based=True),
    dict(type="CosineAnnealingLR", eta_min_ratio=0.01, begin=5, end=50, convert_to_iter_based=True),
]
