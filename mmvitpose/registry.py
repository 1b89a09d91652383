"""Children of mmpose's registries. A name that is not ours resolves to mmpose's, then mmengine's.

Every kind needs a child, used or not: mmengine looks for one in the config's scope.
"""

from mmengine.registry import Registry
from mmpose import registry as mmpose


def _child(parent: Registry, *locations: str) -> Registry:
    # mmengine does not import a parent's locations for its child.
    return Registry(
        parent.name, parent=parent, scope="mmvitpose", locations=[*parent._locations, *locations]
    )


def registered_classes(registry: Registry | None) -> dict[str, type]:
    """What each name in `registry` and its ancestors stands for."""
    if registry is None:
        return {}
    registry.import_from_location()
    return registered_classes(registry.parent) | registry.module_dict


MODELS = _child(mmpose.MODELS, "mmvitpose.models")
MODEL_WRAPPERS = _child(mmpose.MODEL_WRAPPERS)
WEIGHT_INITIALIZERS = _child(mmpose.WEIGHT_INITIALIZERS)
KEYPOINT_CODECS = _child(mmpose.KEYPOINT_CODECS)
TASK_UTILS = _child(mmpose.TASK_UTILS)

DATASETS = _child(mmpose.DATASETS, "mmvitpose.datasets")
DATA_SAMPLERS = _child(mmpose.DATA_SAMPLERS, "mmvitpose.datasets")
TRANSFORMS = _child(mmpose.TRANSFORMS, "mmvitpose.datasets")

METRICS = _child(mmpose.METRICS, "mmvitpose.evaluation")
EVALUATORS = _child(mmpose.EVALUATORS, "mmvitpose.evaluation")

RUNNERS = _child(mmpose.RUNNERS, "mmvitpose.engine")
LOOPS = _child(mmpose.LOOPS, "mmvitpose.engine")
HOOKS = _child(mmpose.HOOKS, "mmvitpose.engine")
OPTIMIZERS = _child(mmpose.OPTIMIZERS)
OPTIM_WRAPPERS = _child(mmpose.OPTIM_WRAPPERS, "mmvitpose.engine")
OPTIM_WRAPPER_CONSTRUCTORS = _child(mmpose.OPTIM_WRAPPER_CONSTRUCTORS, "mmvitpose.engine")
PARAM_SCHEDULERS = _child(mmpose.PARAM_SCHEDULERS)

VISUALIZERS = _child(mmpose.VISUALIZERS)
VISBACKENDS = _child(mmpose.VISBACKENDS)
LOG_PROCESSORS = _child(mmpose.LOG_PROCESSORS)
