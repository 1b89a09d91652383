_base_ = [
    "_base_/models/mae.py",
    "_base_/data/coco_crops.py",
    "_base_/schedules/mae_1600e.py",
    "_base_/runtime.py",
]

default_hooks = dict(visualization=dict(type="ReconstructionHook"))
val_cfg = test_cfg = None
