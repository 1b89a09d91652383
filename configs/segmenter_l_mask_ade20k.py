_base_ = "segmenter_t_mask_ade20k.py"

_start = dict(checkpoint="hf://timm/vit_large_patch16_384.augreg_in21k_ft_in1k")
model = dict(
    backbone=dict(arch="large", img_size=(640, 640), init_cfg=_start),
    test_cfg=dict(box=(2560, 640)),
)
_base_.train_dataloader.dataset.pipeline[2].scale = (2560, 640)
