_base_ = "mmvitpose::transpose_h_a4_coco.py"

model = dict(backbone=dict(width=192, num_heads=2, hidden_width=384), head=dict(in_channels=192))
