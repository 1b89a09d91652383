_base_ = "mmvitpose::vitpose_t_coco.py"

_token = "work_dirs/knowledge_token_s_coco"
model = dict(distiller=dict(type="TokenDistiller", token=_token))
