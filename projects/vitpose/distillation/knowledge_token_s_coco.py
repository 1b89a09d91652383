_base_ = "mmvitpose::vitpose_s_dinov2_coco.py"

model = dict(type="KnowledgeTokenLearner", checkpoint="work_dirs/vitpose_s_dinov2_coco")

train_cfg = dict(max_epochs=5, val_interval=1)
optim_wrapper = dict(
    optimizer=dict(lr=5e-4, weight_decay=0), paramwise_cfg=dict(_delete_=True, layer_decay_rate=1)
)
param_scheduler = []
