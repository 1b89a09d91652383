_base_ = ["mmvitpose::_base_/runtime.py", "mmvitpose::_base_/schedules/cosine.py"]

custom_imports = dict(imports=["classifier_method"])  # the file beside this one
default_hooks = dict(visualization=None)

_classes = ["cat", "dog"]
model = dict(
    type="Classifier",
    backbone=dict(type="ViT", arch="tiny", depth=4, img_size=(64, 64)),
    num_classes=len(_classes),
)

_data = dict(
    type="ClassFolders",
    data_root="data/pets",
    metainfo=dict(classes=_classes),
    pipeline=[dict(type="LoadPhoto"), dict(type="PackLabelled", size=64)],
)
train_dataloader = dict(batch_size=16, dataset=dict(_data, data_prefix=dict(img="train")))
val_dataloader = dict(batch_size=16, dataset=dict(_data, data_prefix=dict(img="val")))
test_dataloader = dict(batch_size=16, dataset=dict(_data, data_prefix=dict(img="val")))
val_evaluator = dict(type="ClassAccuracy")
test_evaluator = dict(type="ClassAccuracy")
