_base_ = [
    "mmvitpose::_base_/models/segmenter.py",
    "mmvitpose::_base_/data/pascal_context.py",
    "mmvitpose::_base_/schedules/segmenter_64e.py",
    "mmvitpose::_base_/runtime.py",
]

default_hooks = dict(visualization=dict(type="SegmentVisualizationHook"))
_start = dict(checkpoint="hf://timm/vit_large_patch16_384.augreg_in21k_ft_in1k")
model = dict(
    backbone=dict(arch="large", img_size=(480, 480), init_cfg=_start),
    test_cfg=dict(box=(4160, 520)),
)
train_cfg = dict(max_epochs=256)
auto_scale_lr = dict(base_batch_size=16)
