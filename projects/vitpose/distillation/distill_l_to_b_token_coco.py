_base_ = "mmvitpose::vitpose_b_coco.py"

model = dict(distiller=dict(type="TokenDistiller", token="work_dirs/knowledge_token_l_coco"))
