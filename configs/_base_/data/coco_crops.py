# COCO's people, cut out as a pose model sees them. Their keypoints are not used.
_base_ = "coco.py"

_pipeline = [
    dict(type="LoadPhoto"),
    dict(type="GetBBoxCenterScale", padding=1.25),
    dict(type="UDPCrop"),
    dict(type="RandomCropAndMirror", area=(0.2, 1.0)),
    dict(type="PackImage"),
]
train_dataloader = dict(dataset=dict(pipeline=_pipeline))
val_dataloader = val_evaluator = test_dataloader = test_evaluator = None
