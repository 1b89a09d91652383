# As the authors' code computes it: for their weights, and at their cost.
_base_ = "mmvitpose::maskvd_b_kitti.py"

model = dict(backbone=dict(stretch_pairs_from=64), reuse=dict(queries="all", heads="dense"))
