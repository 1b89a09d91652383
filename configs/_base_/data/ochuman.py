_base_ = "coco.py"

# OCHuman has no training split: it tests a COCO model on heavily occluded people.
train_dataloader = None
val_dataloader = val_evaluator = None
test_dataloader = dict(
    dataset=dict(
        type="OCHumanDataset",
        data_root="data/ochuman",
        ann_file="annotations/ochuman_coco_format_test_range_0.00_1.00.json",
        data_prefix=dict(img="images"),
        bbox_file=None,
    )
)
