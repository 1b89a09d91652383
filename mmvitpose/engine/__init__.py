from mmvitpose.engine import hooks
from mmvitpose.engine.layer_decay import LayerDecayConstructor
from mmvitpose.engine.loops import EpochBasedTrainLoop, TestLoop, ValLoop
from mmvitpose.engine.precision import PrecisionOptimWrapper
from mmvitpose.engine.runner import Runner

__all__ = [
    "EpochBasedTrainLoop",
    "LayerDecayConstructor",
    "PrecisionOptimWrapper",
    "Runner",
    "TestLoop",
    "ValLoop",
    "hooks",
]
