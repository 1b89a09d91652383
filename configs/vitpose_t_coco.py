_base_ = [
    "_base_/models/vitpose.py",
    "_base_/data/coco.py",
    "_base_/schedules/cosine.py",
    "_base_/runtime.py",
]

_start = dict(checkpoint="hf://timm/vit_tiny_patch16_224.augreg_in21k_ft_in1k")
model = dict(
    data_preprocessor=dict(mean=[127.5] * 3, std=[127.5] * 3),  # as that start was trained
    backbone=dict(arch="tiny", drop_path_rate=0, init_cfg=_start),
    head=dict(in_channels=192, sigma=3, blur_kernel_size=17),
)
optim_wrapper = dict(paramwise_cfg=dict(custom_keys=dict(head=dict(lr_mult=5))))

# Short runs underfit, so the augmentation is mild: no half-body crops, less scale and rotation.
train_dataloader = dict(batch_size=16)
_base_.train_dataloader.dataset.pipeline[2].prob = 0
_base_.train_dataloader.dataset.pipeline[3].update(scale_factor=(0.8, 1.2), rotate_factor=25)
