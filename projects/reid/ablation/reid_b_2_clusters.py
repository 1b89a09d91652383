_base_ = "mmvitpose::reid_b_occluded_duke.py"

model = dict(diverse_features=False, cross_attention=None)
