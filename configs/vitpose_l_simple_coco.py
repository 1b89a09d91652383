_base_ = "vitpose_l_coco.py"

model = dict(head=dict(type="SimpleHead"))
