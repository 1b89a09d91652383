_base_ = "vitpose_s_coco.py"

model = dict(head=dict(type="SimpleHead"))
