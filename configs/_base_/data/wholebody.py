_base_ = "coco.py"

_train = dict(type="CocoWholeBodyDataset", ann_file="annotations/coco_wholebody_train_v1.0.json")
_val = dict(type="CocoWholeBodyDataset", ann_file="annotations/coco_wholebody_val_v1.0.json")
train_dataloader = dict(dataset=_train)
val_dataloader = dict(dataset=_val)
test_dataloader = dict(dataset=_val)

val_evaluator = dict(type="CocoWholeBodyMetric")
test_evaluator = dict(type="CocoWholeBodyMetric")
