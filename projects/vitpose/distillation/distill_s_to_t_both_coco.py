_base_ = "mmvitpose::vitpose_t_coco.py"

_teacher = dict(checkpoint="work_dirs/vitpose_s_dinov2_coco")
_token = "work_dirs/knowledge_token_s_coco"
model = dict(distiller=dict(type="OutputTokenDistiller", teacher=_teacher, token=_token))
