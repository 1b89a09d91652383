_base_ = "reid_b_market.py"

_data = dict(dataset=dict(data_root="data/occluded_duke"))
train_dataloader = dict(_data)
val_dataloader = dict(_data)
test_dataloader = dict(_data)
