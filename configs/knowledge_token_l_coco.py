# Learn one token on a trained, frozen ViTPose-L, for distill_l_to_b_coco.py.
_base_ = "vitpose_l_coco.py"

model = dict(type="KnowledgeTokenLearner", checkpoint="work_dirs/vitpose_l_coco")

train_cfg = dict(max_epochs=5, val_interval=1)
optim_wrapper = dict(
    optimizer=dict(lr=5e-4, weight_decay=0), paramwise_cfg=dict(layer_decay_rate=1)
)
param_scheduler = []
