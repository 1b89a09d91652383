model = dict(
    type="Segmenter",
    data_preprocessor=dict(type="BatchPreprocessor", mean=[127.5] * 3, std=[127.5] * 3),
    backbone=dict(
        type="ViT",
        arch="tiny",
        img_size=(512, 512),  # height and width; the training crops and test windows follow it
        patch_size=16,
        patch_padding=0,
        norm_eps=1e-5,
        position_resize="bilinear",
        drop_path_rate=0.1,
        init_cfg=dict(
            type="Pretrained", checkpoint="hf://timm/vit_tiny_patch16_224.augreg_in21k_ft_in1k"
        ),
    ),
    decoder=dict(type="MaskTransformer"),
    test_cfg=dict(mode="slide", box=(2048, 512)),
)
