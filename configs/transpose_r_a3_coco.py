_base_ = [
    "_base_/models/transpose.py",
    "_base_/data/coco.py",
    "_base_/schedules/transpose_230e.py",
    "_base_/runtime.py",
]

train_dataloader = dict(batch_size=28)
auto_scale_lr = dict(base_batch_size=28)  # 1 GPU, the batch that `lr` is for
_base_.train_dataloader.dataset.pipeline[3].update(
    scale_factor=(0.65, 1.35), rotate_factor=90, shift_prob=0
)
