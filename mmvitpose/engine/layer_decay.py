from collections import defaultdict
from typing import Any

from mmengine.optim import DefaultOptimWrapperConstructor
from torch import nn

from mmvitpose.errors import InputError
from mmvitpose.registry import OPTIM_WRAPPER_CONSTRUCTORS


@OPTIM_WRAPPER_CONSTRUCTORS.register_module()
class LayerDecayConstructor(DefaultOptimWrapperConstructor):
    """Lower the learning rate by `layer_decay_rate` for each level below the head.

    Modules report their own `decay_levels()` and `no_weight_decay()`, so names and wrappers do
    not matter. One-dimensional parameters get no weight decay. `custom_keys` works as in mmengine:
    a part of a parameter's name, with its `lr_mult` and `decay_mult`.
    """

    def add_params(self, params: list[dict], module: nn.Module, **_: Any) -> None:
        options = {key: value for key, value in self.paramwise_cfg.items() if key != "_scope_"}
        params.extend(parameter_groups(module, self.base_lr, self.base_wd or 0.0, **options))


def parameter_groups(
    model: nn.Module,
    lr: float,
    weight_decay: float,
    layer_decay_rate: float = 1.0,
    custom_keys: dict[str, dict[str, float]] | None = None,
) -> list[dict[str, Any]]:
    depths: dict[nn.Parameter, int] = {}
    undecayed: set[nn.Parameter] = set()
    for module in model.modules():
        for depth, level in enumerate(reversed(getattr(module, "decay_levels", list)()), start=1):
            depths.update(dict.fromkeys(level, depth))
        undecayed.update(getattr(module, "no_weight_decay", list)())
    if layer_decay_rate != 1 and not depths:
        raise InputError(
            "Layer decay needs a backbone with a `decay_levels` method. "
            "For this one, set `optim_wrapper.paramwise_cfg.layer_decay_rate=1`."
        )

    named, custom_keys = dict(model.named_parameters()), custom_keys or {}
    for key in custom_keys:
        if not any(key in name for name in named):
            raise InputError(f"`custom_keys` has `{key}`, which is in no parameter's name.")

    groups = defaultdict(list)
    for name, parameter in named.items():
        if parameter.requires_grad:
            longest = max((key for key in custom_keys if key in name), key=len, default="")
            lr_mult, decay_mult = _multipliers(**custom_keys.get(longest, {}))
            decays = parameter.ndim > 1 and parameter not in undecayed
            rate = lr * lr_mult * layer_decay_rate ** depths.get(parameter, 0)
            groups[rate, weight_decay * decay_mult * decays].append(parameter)
    return [
        dict(params=members, lr=rate, weight_decay=decay)
        for (rate, decay), members in groups.items()
    ]


def _multipliers(lr_mult: float = 1.0, decay_mult: float = 1.0) -> tuple[float, float]:
    return lr_mult, decay_mult
