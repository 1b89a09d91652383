model = dict(
    type="MaskVD",
    data_preprocessor=dict(type="FramePreprocessor"),
    backbone=dict(
        type="DetectionViT",
        arch="base",
        img_size=(1024, 1024),  # the canvas's height and width
        attention=dict(window=14, full_blocks=4, relative=True),
        drop_path_rate=0.1,
        init_cfg=dict(type="Pretrained", checkpoint="hf://facebook/vit-mae-base"),
    ),
    neck=dict(type="SimplePyramid", out_channels=256, strides=(4, 8, 16, 32, 64)),
    rcnn=dict(),
    canvas=dict(),
    augment=dict(flip=0.5),
    period=1,
    mask=dict(kind="combined", static_keep=0.1),
    reuse=dict(),
)
