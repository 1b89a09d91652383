default_scope = "mmvitpose"
custom_imports = dict(imports=["mmvitpose"])

precision = "auto"
activation_checkpointing = False
randomness = dict(seed=0)
load_from = None
env_cfg = dict(cudnn_benchmark=True, dist_cfg=dict(backend="nccl"))

default_hooks = dict(
    logger=dict(type="LoggerHook", interval=20),
    checkpoint=dict(type="CheckpointHook", interval=1, max_keep_ckpts=2, save_best="auto"),
    visualization=dict(type="PoseVisualizationHook"),
)
visualizer = dict(type="PoseLocalVisualizer", vis_backends=[dict(type="LocalVisBackend")])

val_cfg = dict()
test_cfg = dict()
