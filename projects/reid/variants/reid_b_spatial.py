_base_ = "mmvitpose::reid_b_occluded_duke.py"

model = dict(cross_attention=dict(mode="spatial"))
