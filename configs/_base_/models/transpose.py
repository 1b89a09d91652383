model = dict(
    type="PoseEstimator",
    data_preprocessor=dict(
        type="BatchPreprocessor", mean=[123.675, 116.28, 103.53], std=[58.395, 57.12, 57.375]
    ),
    backbone=dict(
        type="TransPose",
        stem=dict(type="ResNetStem", depth=50),
        img_size=(256, 192),  # height and width; the crops follow it
        width=256,
        depth=3,
        num_heads=8,
        hidden_width=1024,
        dropout=0.1,
        positions="sine",
        init_cfg=dict(type="Pretrained", checkpoint="hf://timm/resnet50.a1_in1k"),
    ),
    head=dict(
        type="ClassicHead",
        in_channels=256,
        out_channels=17,
        deconv_out_channels=(256,),  # from the stem's stride of 8 to the heatmaps' 4
        sigma=2,
        loss=dict(type="KeypointMSELoss", use_target_weight=True, loss_weight=0.5),
        init_cfg=dict(type="Normal", layer="Conv2d", std=0.001),  # the last layer only
    ),
    test_cfg=dict(flip_test=True, shift_heatmap=False),
)
