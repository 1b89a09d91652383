_base_ = "maskvd_b_vid.py"

default_hooks = dict(visualization=dict(frame_rate=10))
model = dict(canvas=dict(short_side=None, stretch=(370, 672)), period=8)

_data = dict(_delete_=True, type="KittiTracking", data_root="data/kitti_tracking")
_data.update(pipeline=[dict(type="LoadFrame"), dict(type="PackFrame")])
train_dataloader = dict(dataset=dict(_data, part=(0, 0.5)))
val_dataloader = dict(dataset=dict(_data, part=(0.5, 1), test_mode=True))
test_dataloader = dict(dataset=dict(_data, part=(0.5, 1), test_mode=True))

train_cfg = dict(max_epochs=8, val_interval=2)
_base_.param_scheduler[0].end = 2
_base_.param_scheduler[1].update(begin=2, end=8)
