_base_ = [
    "mmvitpose::_base_/models/segmenter.py",
    "mmvitpose::_base_/data/cityscapes.py",
    "mmvitpose::_base_/schedules/segmenter_64e.py",
    "mmvitpose::_base_/runtime.py",
]

default_hooks = dict(visualization=dict(type="SegmentVisualizationHook"))
_start = dict(checkpoint="hf://timm/vit_large_patch16_384.augreg_in21k_ft_in1k")
model = dict(
    backbone=dict(arch="large", img_size=(768, 768), init_cfg=_start),
    test_cfg=dict(box=(2048, 1024)),
)
train_cfg = dict(max_epochs=216)
optim_wrapper = dict(optimizer=dict(lr=0.01))
