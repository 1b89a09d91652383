model = dict(
    type="ReID",
    data_preprocessor=dict(type="BatchPreprocessor", mean=[127.5] * 3, std=[127.5] * 3),
    backbone=dict(
        type="ViT",
        arch="base",
        img_size=(256, 128),  # height and width; the crops follow it
        patch_stride=16,
        patch_padding=0,
        position_resize="bilinear",
        drop_path_rate=0.1,
        init_cfg=dict(type="Pretrained", checkpoint="hf://google/vit-base-patch16-224-in21k"),
    ),
    camera_factor=3.0,
    # The paper's three additions to TransReID:
    grouping=dict(kind="cluster"),
    diverse_features=True,
    cross_attention=dict(mode="literal", layer=4, loss_weight=0.5),
    pose=dict(checkpoint="hf://usyd-community/vitpose-base-simple", timing="before"),
)
