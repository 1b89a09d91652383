_base_ = "mmvitpose::transreid_b_market.py"

model = dict(grouping=None, camera_factor=0)
