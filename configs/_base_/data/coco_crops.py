# COCO's people, cut out as a pose model sees them. Their keypoints are not used.
train_dataloader = dict(
    batch_size=64,
    dataset=dict(
        type="CocoDataset",
        data_root="data/coco",
        ann_file="annotations/person_keypoints_train2017.json",
        data_prefix=dict(img="train2017"),
        pipeline=[
            dict(type="LoadPhoto"),
            dict(type="GetBBoxCenterScale", padding=1.25),
            dict(type="UDPCrop"),
            dict(type="RandomCropAndMirror", area=(0.2, 1.0)),
            dict(type="PackImage"),
        ],
    ),
)
