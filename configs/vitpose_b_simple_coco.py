_base_ = "vitpose_b_coco.py"

model = dict(head=dict(type="SimpleHead"))
