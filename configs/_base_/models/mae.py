model = dict(
    type="MaskedAutoencoder",
    data_preprocessor=dict(
        type="BatchPreprocessor", mean=[123.675, 116.28, 103.53], std=[58.395, 57.12, 57.375]
    ),
    backbone=dict(
        type="ViT", arch="base", img_size=(224, 224), patch_padding=0, position_init="sine"
    ),
    decoder=dict(width=512, depth=8, num_heads=16),
    mask_ratio=0.75,
)
