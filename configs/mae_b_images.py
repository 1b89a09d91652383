# Continue the public MAE ViT-B on any folder of images, video frames or crops: `--data-root`.
_base_ = "mae_b_coco.py"

load_from = "hf://facebook/vit-mae-base"
model = dict(normalise_targets=False)  # as its decoder was trained
_pipeline = [dict(type="LoadPhoto"), dict(type="RandomCropAndMirror"), dict(type="PackImage")]
train_dataloader = dict(
    dataset=dict(_delete_=True, type="ImageFolder", data_root="data/images", pipeline=_pipeline)
)

train_cfg = dict(max_epochs=100)
_base_.param_scheduler[0].end = 10
_base_.param_scheduler[1].update(begin=10, end=100)
optim_wrapper = dict(optimizer=dict(lr=6e-4))  # a quarter of the rate from scratch
