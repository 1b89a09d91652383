_base_ = "coco.py"

_files = dict(type="MpiiDataset", data_root="data/mpii", data_prefix=dict(img="images"))
_val = dict(
    _files,
    ann_file="annotations/mpii_val.json",
    headbox_file="data/mpii/annotations/mpii_gt_val.mat",
    bbox_file=None,
)
train_dataloader = dict(dataset=dict(_files, ann_file="annotations/mpii_train.json"))
val_dataloader = dict(dataset=_val)
test_dataloader = dict(dataset=_val)

# MPII's recipe has no half-body crops and no shift.
_base_.train_dataloader.dataset.pipeline[2].prob = 0
_base_.train_dataloader.dataset.pipeline[3].shift_prob = 0

val_evaluator = dict(type="MpiiPCKAccuracy")
test_evaluator = dict(type="MpiiPCKAccuracy")
