_base_ = [
    "_base_/models/vitpose.py",
    "_base_/data/ochuman.py",
    "_base_/schedules/vitpose_210e.py",
    "_base_/runtime.py",
]

train_cfg = val_cfg = optim_wrapper = param_scheduler = None
