_base_ = "mmvitpose::transpose_h_a4_coco.py"

model = dict(backbone=dict(width=64, hidden_width=128), head=dict(in_channels=64))
