# A light detector of upright people. It trains on each sequence's first half, on a CPU too.
_base_ = [
    "_base_/models/vitdet.py",
    "_base_/data/frames.py",
    "_base_/schedules/cosine.py",
    "_base_/runtime.py",
]

default_hooks = dict(visualization=dict(type="DetectionVisualizationHook"))
model = dict(
    data_preprocessor=dict(mean=[127.5] * 3, std=[127.5] * 3),
    backbone=dict(
        arch="tiny",
        img_size=(480, 640),
        attention=dict(window=10),
        final_norm=True,
        drop_path_rate=0,
        init_cfg=dict(checkpoint="hf://timm/vit_tiny_patch16_224.augreg_in21k_ft_in1k"),
    ),
    neck=dict(out_channels=64, strides=(8, 16, 32)),
    rcnn=dict(
        anchor_scale=5,
        anchor_ratios=(1.5, 3),
        proposal_convs=1,
        per_level=(500, 150),
        proposals=(200, 50),
        box_convs=0,
        box_width=256,
        samples=128,
        box_loss="giou",
    ),
    canvas=dict(crop_padding=True),
    augment=dict(zoom=(0.6, 1.2)),
    period=32,
    mask=dict(static_keep=0.02, change=6),
)

_data = dict(type="MOTSequences", data_root="data/MOT17/train")
_pipeline = [dict(type="LoadFrame"), dict(type="RandomColours"), dict(type="PackFrame")]
train_dataloader = dict(dataset=dict(_data, part=(0, 0.5), pipeline=_pipeline))
val_dataloader = dict(dataset=dict(_data, part=(0.5, 1)))
test_dataloader = dict(dataset=dict(_data, part=(0.5, 1)))

train_cfg = dict(max_epochs=4, val_interval=4)
_base_.param_scheduler[0].end = 0.25  # of warm-up
auto_scale_lr = dict(base_batch_size=1)
optim_wrapper = dict(
    optimizer=dict(lr=2e-4),
    paramwise_cfg=dict(custom_keys={"neck.": dict(lr_mult=3), "rcnn.": dict(lr_mult=3)}),
)
