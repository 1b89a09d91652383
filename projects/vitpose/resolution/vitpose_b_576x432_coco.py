_base_ = "mmvitpose::vitpose_b_coco.py"

model = dict(backbone=dict(img_size=(576, 432)), head=dict(sigma=3, blur_kernel_size=17))
