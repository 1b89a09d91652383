_base_ = "mmvitpose::vitpose_b_multi.py"

model = dict(heads=dict(mpii=None))
train_dataloader = dict(dataset=dict(datasets=dict(mpii=None)))
val_dataloader = dict(dataset=dict(datasets=dict(mpii=None)))
test_dataloader = dict(dataset=dict(datasets=dict(mpii=None)))
