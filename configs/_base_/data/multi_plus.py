# ViTPose++ adds two animal datasets and COCO-WholeBody.
_base_ = "multi.py"

_ap10k = dict(type="AP10KDataset", data_root="data/ap10k", data_prefix=dict(img="data"))
_apt36k = dict(type="AP10KDataset", data_root="data/ap36k")  # with AP-10K's keypoints
_wholebody = dict(type="CocoWholeBodyDataset", data_root="data/coco")
_train, _val, _test = [
    dict(
        ap10k=dict(_ap10k, ann_file=f"annotations/ap10k-{split}-split1.json"),
        apt36k=dict(_apt36k, ann_file=f"annotations/{split}_annotations_1.json"),
        wholebody=dict(
            _wholebody,
            ann_file=f"annotations/coco_wholebody_{coco_split}_v1.0.json",
            data_prefix=dict(img=f"{coco_split}2017"),
        ),
    )
    for split, coco_split in (("train", "train"), ("val", "val"), ("test", "val"))
]
_test["wholebody"]["bbox_file"] = _base_.test_dataloader.dataset.datasets.coco.bbox_file

train_dataloader = dict(dataset=dict(datasets=_train))
val_dataloader = dict(dataset=dict(datasets=_val))
test_dataloader = dict(dataset=dict(datasets=_test))

_metrics = dict(wholebody=dict(type="CocoWholeBodyMetric"))
val_evaluator = dict(datasets=_metrics)
test_evaluator = dict(datasets=_metrics)
