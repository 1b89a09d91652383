_base_ = [
    "_base_/models/vitpose.py",
    "_base_/data/coco.py",
    "_base_/schedules/vitpose_210e.py",
    "_base_/runtime.py",
]
