# Size T on the drawn figures, tested with the moving camera alone.
_base_ = "mmvitpose::maskvd_t_mot.py"

model = dict(rcnn=dict(anchor_scale=8), augment=dict(zoom=(0.8, 1.1)))

_videos = dict(type="FigureVideosDataset", data_root="data/figures", part=(0, 1))
_test = dict(_videos, num_videos=4, length=80, camera="moving", seed=2)
train_dataloader = dict(dataset=dict(_videos, num_videos=300, length=2, camera="both", seed=0))
val_dataloader = dict(dataset=dict(_test))
test_dataloader = dict(dataset=dict(_test))

train_cfg = dict(max_epochs=1)
_base_.param_scheduler[0].end = 0.1  # of warm-up
