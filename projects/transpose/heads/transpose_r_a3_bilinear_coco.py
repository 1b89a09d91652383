_base_ = "mmvitpose::transpose_r_a3_coco.py"

_base_.model.head.pop("deconv_out_channels")
model = dict(head=dict(type="BilinearHead"))
