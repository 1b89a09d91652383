_base_ = ["_base_/models/vitdet.py", "_base_/data/frames.py", "_base_/runtime.py"]

default_hooks = dict(visualization=dict(type="DetectionVisualizationHook"))
model = dict(rcnn=dict(proposals=(1000, 1000)), augment=dict(zoom=(0.1, 2.0)))

_train, _val = (
    dict(
        type="CocoFrames",
        data_root="data/coco",
        ann_file=f"annotations/instances_{split}.json",
        data_prefix=dict(img=split),
    )
    for split in ("train2017", "val2017")
)
train_dataloader = dict(batch_size=4, dataset=_train)
val_dataloader = dict(dataset=dict(_val))
test_dataloader = dict(dataset=dict(_val))

train_cfg = dict(max_epochs=100, val_interval=10)
auto_scale_lr = dict(base_batch_size=64)
optim_wrapper = dict(
    optimizer=dict(type="AdamW", lr=1e-4, weight_decay=0.1),
    constructor="LayerDecayConstructor",
    paramwise_cfg=dict(layer_decay_rate=0.7),
    accumulative_counts=1,
)
param_scheduler = [
    dict(type="LinearLR", start_factor=0.001, begin=0, end=250, by_epoch=False),
    dict(type="MultiStepLR", milestones=[89, 96], gamma=0.1, begin=0, end=100),
]
