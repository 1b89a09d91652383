_base_ = "coco.py"

_train, _test = _base_.train_dataloader.dataset.pipeline, _base_.val_dataloader.dataset.pipeline
_train[2].prob = 0
_train[3].update(scale_factor=(0.85, 1.15), rotate_factor=15, shift_factor=0.06)

_figures = dict(_delete_=True, type="FiguresDataset", data_root="data/figures")
_unseen = dict(_figures, num_images=150, test_mode=True, pipeline=_test)
train_dataloader = dict(
    batch_size=16, dataset=dict(_figures, seed=0, num_images=1000, pipeline=_train)
)
val_dataloader = dict(dataset=dict(_unseen, seed=1))
test_dataloader = dict(dataset=dict(_unseen, seed=2))
