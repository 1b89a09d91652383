_base_ = "vitpose_h_coco.py"

model = dict(head=dict(type="SimpleHead"))
