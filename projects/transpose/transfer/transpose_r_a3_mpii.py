_base_ = [
    "mmvitpose::_base_/models/transpose.py",
    "mmvitpose::_base_/data/mpii.py",
    "mmvitpose::_base_/schedules/transpose_230e.py",
    "mmvitpose::_base_/runtime.py",
]

load_from = "work_dirs/transpose_r_a3_coco"  # its last layer is replaced
model = dict(backbone=dict(img_size=(256, 256)), head=dict(out_channels=16))
default_hooks = dict(checkpoint=dict(save_best="PCK"))

train_cfg = dict(max_epochs=100)
train_dataloader = dict(batch_size=28)
auto_scale_lr = dict(base_batch_size=28)
optim_wrapper = dict(
    optimizer=dict(lr=1e-5), paramwise_cfg=dict(custom_keys=dict(final_layer=dict(lr_mult=10)))
)
_base_.train_dataloader.dataset.pipeline[3].update(scale_factor=(0.65, 1.35), rotate_factor=90)
