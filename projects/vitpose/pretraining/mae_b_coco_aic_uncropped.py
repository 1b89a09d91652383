_base_ = "mmvitpose::mae_b_coco.py"

_aic = "ai_challenger_keypoint_train_20170902"
_folders = dict(
    coco=dict(type="ImageFolder", data_root="data/coco", data_prefix=dict(img="train2017")),
    aic=dict(type="ImageFolder", data_root="data/aic", data_prefix=dict(img=_aic)),
)
_pipeline = [dict(type="LoadPhoto"), dict(type="RandomCropAndMirror"), dict(type="PackImage")]
train_dataloader = dict(
    dataset=dict(_delete_=True, type="MultiDataset", datasets=_folders, pipeline=_pipeline)
)
