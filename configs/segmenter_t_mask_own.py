# For your own images and label PNGs: `--data-root` holds `images/SPLIT` and `annotations/SPLIT`.
_base_ = [
    "_base_/models/segmenter.py",
    "_base_/data/labels.py",
    "_base_/schedules/cosine.py",
    "_base_/runtime.py",
]

default_hooks = dict(visualization=dict(type="SegmentVisualizationHook"))
model = dict(backbone=dict(img_size=(320, 320), drop_path_rate=0), decoder=dict(dropout=0))
_base_.train_dataloader.dataset.pipeline[2].ratio_range = (0.75, 1.33)

train_dataloader = dict(batch_size=4)
auto_scale_lr = dict(base_batch_size=4)
optim_wrapper = dict(
    optimizer=dict(lr=3e-4), paramwise_cfg=dict(custom_keys={"decoder.": dict(lr_mult=3)})
)
