# As the paper describes it: windowed blocks keep their input, and global ones nothing.
_base_ = "mmvitpose::maskvd_b_kitti.py"

model = dict(reuse=dict(cache="input", global_context="drop"))
