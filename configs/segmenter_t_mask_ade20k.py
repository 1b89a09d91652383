_base_ = [
    "_base_/models/segmenter.py",
    "_base_/data/ade20k.py",
    "_base_/schedules/segmenter_64e.py",
    "_base_/runtime.py",
]

default_hooks = dict(visualization=dict(type="SegmentVisualizationHook"))
