model = dict(
    type="PoseEstimator",
    data_preprocessor=dict(
        type="BatchPreprocessor", mean=[123.675, 116.28, 103.53], std=[58.395, 57.12, 57.375]
    ),
    backbone=dict(
        type="ViT",
        arch="base",
        img_size=(256, 192),  # height and width; the crops follow it
        drop_path_rate=0.3,
        init_cfg=dict(type="Pretrained", checkpoint="hf://facebook/vit-mae-base"),
    ),
    head=dict(type="ClassicHead", in_channels=768, out_channels=17, sigma=2),
    test_cfg=dict(flip_test=True, shift_heatmap=False),
)
