# For your own crops, in one folder for each person. Name their parent with `--data-root`.
_base_ = "mmvitpose::reid_t_market.py"

_data = dict(dataset=dict(type="PersonFolders", data_root="data/people"))
train_dataloader = dict(_data)
val_dataloader = dict(_data)
test_dataloader = dict(dataset=dict(_data["dataset"], prefer="test"))
