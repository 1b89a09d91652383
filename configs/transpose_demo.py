# A small TransPose, from scratch, on drawn figures: a few minutes on a CPU, and no download.
_base_ = [
    "_base_/models/transpose.py",
    "_base_/data/figures.py",
    "_base_/schedules/cosine.py",
    "_base_/runtime.py",
]

model = dict(
    backbone=dict(
        stem=dict(depth=18, stem_channels=24, base_channels=24),
        img_size=(128, 96),
        width=64,
        num_heads=2,
        hidden_width=128,
        dropout=0,
        init_cfg=None,
    ),
    head=dict(in_channels=64, deconv_out_channels=(48,), sigma=1.5, blur_kernel_size=7),
)
train_cfg = dict(max_epochs=10, val_interval=2)
_base_.param_scheduler[0].end = 1  # of warm-up
optim_wrapper = dict(optimizer=dict(lr=3e-3), paramwise_cfg=dict(layer_decay_rate=1))
