_base_ = "mmvitpose::transpose_r_a4_coco.py"

model = dict(backbone=dict(img_size=(384, 288)), head=dict(sigma=3, blur_kernel_size=17))
