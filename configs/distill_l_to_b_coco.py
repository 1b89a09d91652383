# ViTPose-B, taught by a trained ViTPose-L's heatmaps and by its knowledge token.
_base_ = "vitpose_b_coco.py"

model = dict(
    distiller=dict(
        type="OutputTokenDistiller",
        teacher=dict(config="vitpose_l_coco.py", checkpoint="work_dirs/vitpose_l_coco"),
        token="work_dirs/knowledge_token_l_coco",
    )
)
