# For hundreds or a few thousand labels: size S from DINOv2, on size T's short schedule.
_base_ = "vitpose_t_coco.py"

model = dict(
    data_preprocessor=dict(mean=[123.675, 116.28, 103.53], std=[58.395, 57.12, 57.375]),
    backbone=dict(
        arch="small",
        num_heads=6,
        layer_scale=True,
        patch_size=14,
        patch_padding=0,
        img_size=(224, 168),  # the usual 16x12 patches, and so 64x48 heatmaps
        init_cfg=dict(checkpoint="hf://facebook/dinov2-small"),
    ),
    head=dict(in_channels=384),
)
# The encoder loses what it knows at size T's rate. The head keeps that of size T.
optim_wrapper = dict(
    optimizer=dict(lr=2e-5), paramwise_cfg=dict(custom_keys=dict(head=dict(lr_mult=100)))
)
