_base_ = "reid_b_market.py"

model = dict(grouping=dict(kind="jigsaw"), diverse_features=False, cross_attention=None, pose=None)
train_dataloader = dict(batch_size=64)
auto_scale_lr = dict(base_batch_size=64)
