_base_ = "mmvitpose::maskvd_b_vid.py"

model = dict(backbone=dict(img_size=(1024, 1024)), canvas=dict(short_side=640))
