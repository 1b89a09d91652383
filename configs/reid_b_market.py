_base_ = [
    "_base_/models/reid.py",
    "_base_/data/market.py",
    "_base_/schedules/reid_120e.py",
    "_base_/runtime.py",
]

default_hooks = dict(visualization=dict(type="ReIDVisualizationHook"))
