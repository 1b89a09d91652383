_base_ = "segmenter_t_mask_own.py"

_names = "sky, building, pole, road, pavement, tree, sign, fence, car, pedestrian, cyclist"
_data = dict(data_root="data/camvid", metainfo=dict(classes=_names.split(", ")), ignore=11)
train_dataloader = dict(dataset=dict(_data))
val_dataloader = dict(dataset=dict(_data))
test_dataloader = dict(dataset=dict(_data))
