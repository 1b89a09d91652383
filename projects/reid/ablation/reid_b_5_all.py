_base_ = "mmvitpose::reid_b_occluded_duke.py"  # which has all three additions
