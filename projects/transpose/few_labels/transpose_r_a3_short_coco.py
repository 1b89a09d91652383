# R-A3 under ViTPose-T's recipe for few labels: a higher rate, wider targets, milder augmentation.
_base_ = [
    "mmvitpose::_base_/models/transpose.py",
    "mmvitpose::_base_/data/coco.py",
    "mmvitpose::_base_/schedules/cosine.py",
    "mmvitpose::_base_/runtime.py",
]

model = dict(backbone=dict(dropout=0), head=dict(sigma=3, blur_kernel_size=17))
optim_wrapper = dict(paramwise_cfg=dict(layer_decay_rate=1, custom_keys=dict(head=dict(lr_mult=5))))
train_dataloader = dict(batch_size=16)
_base_.train_dataloader.dataset.pipeline[2].prob = 0
_base_.train_dataloader.dataset.pipeline[3].update(scale_factor=(0.8, 1.2), rotate_factor=25)
