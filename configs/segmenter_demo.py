# A small Segmenter, from scratch, on drawn figures: a few minutes on a CPU, and no download.
_base_ = "segmenter_t_mask_own.py"

_size = dict(img_size=(96, 96), patch_size=8, width=96, depth=4, num_heads=3)
model = dict(
    backbone=dict(_size, position_init="sine", init_cfg=None),
    decoder=dict(depth=1),
    test_cfg=dict(box=(160, 120)),
)

_parts = dict(type="FigurePartsDataset", data_root="data/figures")
train_dataloader = dict(batch_size=16, dataset=dict(_parts, num_images=2000, seed=0))
val_dataloader = dict(batch_size=16, dataset=dict(_parts, num_images=200, seed=1))
test_dataloader = dict(batch_size=16, dataset=dict(_parts, num_images=200, seed=1))
_base_.train_dataloader.dataset.pipeline[2].update(scale=(160, 120), ratio_range=(0.8, 1.2))

train_cfg = dict(max_epochs=10, val_interval=2)
_base_.param_scheduler[0].end = 1  # of warm-up
auto_scale_lr = dict(base_batch_size=16)
optim_wrapper = dict(optimizer=dict(lr=2e-3), paramwise_cfg=dict(_delete_=True))
