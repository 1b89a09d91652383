"""A model that only predicts can do once what training must do at every step."""

import copy
from itertools import pairwise
from typing import Any

import mmcv.cnn
import torch
from mmpose.models.backbones import ResNet
from mmpose.models.backbones.resnet import BasicBlock, Bottleneck
from torch import nn
from torch.nn.utils import fuse_conv_bn_eval

from mmvitpose.engine.precision import DTYPES, Precision
from mmvitpose.models import HRNetStem, ResNetStem

_CONVOLUTIONS = nn.Conv2d | nn.ConvTranspose2d
# A subclass may not be linear in its weights. mmcv's wrapper, which mmpose's heads use, is.
_PLAIN = (nn.Conv2d, nn.ConvTranspose2d, mmcv.cnn.ConvTranspose2d)
# In these, a BatchNorm that is listed after a convolution takes its output, and nothing else does.
_CHAINS = (nn.Sequential, BasicBlock, Bottleneck, ResNet, ResNetStem, HRNetStem)


def inference_copy(model: nn.Module, precision: Precision) -> nn.Module:
    """A copy in eval mode with BatchNorm folded in and weights already cast for autocast.

    It shares the weights that neither step changes, so it is valid until `model` next trains.
    """
    shared = {id(weight): nn.Parameter(weight.data, False) for weight in model.parameters()}
    model = copy.deepcopy(model, shared).eval()
    for module in list(model.modules()):
        if type(module) in _CHAINS:
            _fold_batch_norms(module)
    for module in model.modules():
        if isinstance(module, nn.Linear | _CONVOLUTIONS):
            module.to(DTYPES[precision.name])
    return model


@torch.no_grad()
def predict(model: Any, batch: Any, precision: Precision, stage: str = "test") -> Any:
    """One batch from a loader, by our whole-batch path if the model has it."""
    with precision.autocast():
        if hasattr(model, "predict_batch"):
            return model.predict_batch(**model.data_preprocessor(batch, False))
        return getattr(model, f"{stage}_step")(batch)


def _fold_batch_norms(chain: nn.Module) -> None:
    for (name, layer), (norm_name, norm) in pairwise(list(chain._modules.items())):
        if type(norm) is not nn.BatchNorm2d or not norm.track_running_stats:
            continue
        if isinstance(layer, _CONVOLUTIONS) and type(layer) in _PLAIN and layer.groups == 1:
            fused = fuse_conv_bn_eval(layer, norm, isinstance(layer, nn.ConvTranspose2d))
            chain.add_module(name, fused)
            chain.add_module(norm_name, nn.Identity())
