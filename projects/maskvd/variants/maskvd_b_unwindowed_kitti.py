_base_ = "mmvitpose::maskvd_b_kitti.py"

model = dict(backbone=dict(attention=None, final_norm=True), class_token=True)
