_base_ = "mmvitpose::mae_b_coco.py"

_coco = _base_.train_dataloader.dataset
_aic = dict(
    _coco,
    type="AicDataset",
    data_root="data/aic",
    ann_file="annotations/aic_train.json",
    data_prefix=dict(img="ai_challenger_keypoint_train_20170902/keypoint_train_images_20170902"),
)
_both = dict(_delete_=True, type="MultiDataset", datasets=dict(coco=dict(_coco), aic=_aic))
train_dataloader = dict(dataset=_both)
