_base_ = [
    "_base_/models/vitpose.py",
    "_base_/data/wholebody.py",
    "_base_/schedules/vitpose_210e.py",
    "_base_/runtime.py",
]

model = dict(head=dict(out_channels=133))
