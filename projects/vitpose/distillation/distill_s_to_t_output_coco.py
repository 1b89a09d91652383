_base_ = "mmvitpose::vitpose_t_coco.py"

_teacher = dict(checkpoint="work_dirs/vitpose_s_dinov2_coco")
model = dict(distiller=dict(type="OutputDistiller", teacher=_teacher))
