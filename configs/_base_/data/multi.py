# COCO, AI Challenger and MPII, each in its own folder under one root.
_base_ = "coco.py"

_coco = dict(type="CocoDataset", data_root="data/coco")
_aic = dict(type="AicDataset", data_root="data/aic")
_mpii = dict(type="MpiiDataset", data_root="data/mpii", data_prefix=dict(img="images"))
_aic_train = "ai_challenger_keypoint_train_20170902/keypoint_train_images_20170902"
_aic_val = "ai_challenger_keypoint_validation_20170911/keypoint_validation_images_20170911"

_training = _base_.train_dataloader.dataset.pipeline
_train = dict(
    coco=dict(
        _coco,
        ann_file="annotations/person_keypoints_train2017.json",
        data_prefix=dict(img="train2017"),
    ),
    aic=dict(_aic, ann_file="annotations/aic_train.json", data_prefix=dict(img=_aic_train)),
    mpii=dict(
        _mpii,
        ann_file="annotations/mpii_train.json",
        pipeline=[step for step in _training if step["type"] != "RandomHalfBody"],
    ),
)
_val = dict(
    coco=dict(
        _coco, ann_file="annotations/person_keypoints_val2017.json", data_prefix=dict(img="val2017")
    ),
    aic=dict(_aic, ann_file="annotations/aic_val.json", data_prefix=dict(img=_aic_val)),
    mpii=dict(
        _mpii,
        ann_file="annotations/mpii_val.json",
        headbox_file="data/mpii/annotations/mpii_gt_val.mat",
    ),
)
_test = dict(_val, coco=dict(_val["coco"], bbox_file=_base_.test_dataloader.dataset.bbox_file))

_multi = dict(_delete_=True, type="MultiDataset", pipeline=_base_.val_dataloader.dataset.pipeline)
train_dataloader = dict(batch_size=128, dataset=dict(_multi, datasets=_train, pipeline=_training))
val_dataloader = dict(dataset=dict(_multi, datasets=_val))
test_dataloader = dict(dataset=dict(_multi, datasets=_test))

# CocoMetric scores every dataset that is not listed.
_metrics = dict(aic=dict(type="CocoMetric", use_area=False), mpii=dict(type="MpiiPCKAccuracy"))
val_evaluator = dict(datasets=_metrics)
test_evaluator = dict(datasets=_metrics)
