# Images with label PNGs, in `images/SPLIT` and `annotations/SPLIT`.
train_dataloader = dict(
    batch_size=8,
    dataset=dict(
        type="LabelFolders",
        data_root="data/segments",
        data_prefix=dict(img="images/train", labels="annotations/train"),
        pipeline=[
            dict(type="LoadPhoto"),
            dict(type="LoadLabels"),
            dict(type="RandomResize", scale=(2048, 512), ratio_range=(0.5, 2.0), keep_ratio=True),
            dict(type="RandomMixedCrop", max_share=0.75),
            dict(type="mmengine.RandomFlip", prob=0.5),
            dict(type="RandomColours"),
            dict(type="PackSegments"),
        ],
    ),
)

_test = dict(
    type="LabelFolders",
    data_root="data/segments",
    data_prefix=dict(img="images/val", labels="annotations/val"),
    test_mode=True,
    pipeline=[dict(type="LoadPhoto"), dict(type="LoadLabels"), dict(type="PackSegments")],
)
val_dataloader = dict(batch_size=2, dataset=dict(_test))
test_dataloader = dict(batch_size=2, dataset=dict(_test))

val_evaluator = dict(type="SegmentationMetric")
test_evaluator = dict(type="SegmentationMetric")
