_base_ = "transpose_r_a3_coco.py"

model = dict(backbone=dict(depth=4))
train_dataloader = dict(batch_size=20)
auto_scale_lr = dict(base_batch_size=20)  # 1 GPU
