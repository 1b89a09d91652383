"""A model that only predicts can do once what training must do at every step."""

import copy
from itertools import pairwise

import mmcv.cnn
from torch import nn
from torch.nn.utils import fuse_conv_bn_eval

from mmvitpose.engine.precision import DTYPES, Precision

_CONVOLUTIONS = nn.Conv2d | nn.ConvTranspose2d
# A subclass may not be linear in its weights. mmcv's wrapper, which mmpose's heads use, is.
_PLAIN = (nn.Conv2d, nn.ConvTranspose2d, mmcv.cnn.ConvTranspose2d)


def inference_copy(model: nn.Module, precision: Precision) -> nn.Module:
    """A copy in eval mode with BatchNorm folded in and weights already cast for autocast.

    It shares the weights that neither step changes, so it is valid until `model` next trains.
    """
    shared = {id(weight): nn.Parameter(weight.data, False) for weight in model.parameters()}
    model = copy.deepcopy(model, shared).eval()
    for module in list(model.modules()):
        if type(module) is nn.Sequential:
            _fold_batch_norms(module)
    for module in model.modules():
        if isinstance(module, nn.Linear | _CONVOLUTIONS):
            module.to(DTYPES[precision.name])
    return model


def _fold_batch_norms(layers: nn.Sequential) -> None:
    for index, (layer, norm) in enumerate(pairwise(list(layers))):
        if type(norm) is not nn.BatchNorm2d or not norm.track_running_stats:
            continue
        if isinstance(layer, _CONVOLUTIONS) and type(layer) in _PLAIN and layer.groups == 1:
            layers[index] = fuse_conv_bn_eval(layer, norm, isinstance(layer, nn.ConvTranspose2d))
            layers[index + 1] = nn.Identity()
