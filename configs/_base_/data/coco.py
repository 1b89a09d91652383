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
            dict(type="RandomHalfBody", prob=0.3),
            dict(type="RandomBBoxTransform", scale_factor=(0.5, 1.5), rotate_factor=80),
            dict(type="UDPCrop"),
            dict(type="RandomMirror", prob=0.5),
            dict(type="PackCrop"),
        ],
    ),
)

_validation = dict(
    type="CocoDataset",
    data_root="data/coco",
    ann_file="annotations/person_keypoints_val2017.json",
    data_prefix=dict(img="val2017"),
    test_mode=True,
    pipeline=[
        dict(type="LoadPhoto"),
        dict(type="GetBBoxCenterScale", padding=1.25),
        dict(type="UDPCrop"),
        dict(type="PackCrop"),
    ],
)
_boxes = "data/coco/person_detection_results/COCO_val2017_detections_AP_H_56_person.json"
val_dataloader = dict(batch_size=32, dataset=_validation)
test_dataloader = dict(batch_size=32, dataset=dict(_validation, bbox_file=_boxes))

val_evaluator = dict(type="CocoMetric")
test_evaluator = dict(type="CocoMetric")
