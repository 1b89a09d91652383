# A small model, from scratch, on drawn figures: a few minutes on a CPU, and no download.
_base_ = "reid_t_market.py"

_size = dict(img_size=(128, 64), width=96, depth=4, num_heads=3, drop_path_rate=0)
model = dict(
    backbone=dict(_size, position_init="sine", init_cfg=None),
    cross_attention=dict(layer=1),
    pose=dict(checkpoint=None, train_first=dict(config="transpose_demo.py", epochs=2)),
)

_people = dict(type="FigurePeopleDataset", data_root="data/figures", num_people=200)
train_dataloader = dict(dataset=dict(_people))
val_dataloader = dict(dataset=dict(_people))
test_dataloader = dict(dataset=dict(_people))
_base_.train_dataloader.dataset.pipeline[2].shift = 4

train_cfg = dict(max_epochs=8, val_interval=2)
_base_.param_scheduler[0].end = 1  # of warm-up
optim_wrapper = dict(optimizer=dict(lr=1e-3))
