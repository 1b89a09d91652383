_base_ = "maskvd_b_unwindowed_kitti.py"

model = dict(reuse=dict(prune_keep=0.6, prune_blocks=(3, 6, 9)))
