_base_ = "coco.py"

_files = dict(type="AP10KDataset", data_root="data/ap10k", data_prefix=dict(img="data"))
train_dataloader = dict(dataset=dict(_files, ann_file="annotations/ap10k-train-split1.json"))
val_dataloader = dict(dataset=dict(_files, ann_file="annotations/ap10k-val-split1.json"))
test_dataloader = dict(
    dataset=dict(_files, ann_file="annotations/ap10k-test-split1.json", bbox_file=None)
)
