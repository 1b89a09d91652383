_base_ = "mmvitpose::vitpose_b_coco.py"

_teacher = dict(config="vitpose_l_coco.py", checkpoint="work_dirs/vitpose_l_coco")
model = dict(distiller=dict(type="OutputDistiller", teacher=_teacher))
