# A small ViTPose, from scratch, on drawn figures: a few minutes on a CPU, and no download.
_base_ = [
    "_base_/models/vitpose.py",
    "_base_/data/figures.py",
    "_base_/schedules/cosine.py",
    "_base_/runtime.py",
]

model = dict(
    backbone=dict(
        img_size=(128, 96),
        width=128,
        depth=4,
        num_heads=4,
        drop_path_rate=0,
        position_init="sine",
        init_cfg=None,
    ),
    head=dict(in_channels=128, deconv_out_channels=(64, 64), sigma=1.5, blur_kernel_size=7),
)
train_cfg = dict(max_epochs=16, val_interval=2)
_base_.param_scheduler[0].end = 1  # of warm-up
optim_wrapper = dict(optimizer=dict(lr=2e-3), paramwise_cfg=dict(layer_decay_rate=1))
