# A small detector, from scratch, on drawn figures: a few minutes on a CPU, and no download.
_base_ = "maskvd_t_mot.py"

_size = dict(img_size=(256, 384), width=96, depth=4, num_heads=3, position_init="sine")
model = dict(
    backbone=dict(_size, attention=dict(window=8, full_blocks=1), init_cfg=None),
    neck=dict(out_channels=48, strides=(8, 16)),
    rcnn=dict(anchor_ratios=(2,), box_width=128, samples=64),
    augment=dict(zoom=(0.8, 1.1)),
)

_videos = dict(type="FigureVideosDataset", data_root="data/figures", camera="both", part=(0, 1))
train_dataloader = dict(batch_size=2, dataset=dict(_videos, num_videos=300, length=2, seed=0))
val_dataloader = dict(dataset=dict(_videos, num_videos=6, length=80, seed=1))
test_dataloader = dict(dataset=dict(_videos, num_videos=6, length=80, seed=1))

train_cfg = dict(max_epochs=5, val_interval=5)
auto_scale_lr = dict(base_batch_size=2)
optim_wrapper = dict(optimizer=dict(lr=1e-3), paramwise_cfg=dict(_delete_=True))
