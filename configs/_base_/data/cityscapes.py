_base_ = "labels.py"

_names = (
    "road, sidewalk, building, wall, fence, pole, traffic light, traffic sign, vegetation, "
    "terrain, sky, person, rider, car, truck, bus, train, motorcycle, bicycle"
)
_data = dict(
    type="CityscapesLabels", data_root="data/cityscapes", metainfo=dict(classes=_names.split(", "))
)
_val = dict(_data, data_prefix=dict(img="leftImg8bit/val", labels="gtFine/val"))
train_dataloader = dict(
    dataset=dict(_data, data_prefix=dict(img="leftImg8bit/train", labels="gtFine/train"))
)
_base_.train_dataloader.dataset.pipeline[2].scale = (2048, 1024)
val_dataloader = dict(dataset=dict(_val))
test_dataloader = dict(dataset=dict(_val))
