"""The first stages of two CNNs. Their weights keep the names that ImageNet files have.

A stem states its `out_channels` and `stride`, and returns a tuple of one feature map.
"""

from typing import Any

from mmpose.models.backbones import ResNet
from mmpose.models.backbones.hrnet import HRModule
from mmpose.models.backbones.resnet import BasicBlock, Bottleneck, ResLayer
from torch import Tensor, nn

from mmvitpose.errors import InputError
from mmvitpose.registry import MODELS


@MODELS.register_module()
class ResNetStem(ResNet):
    """Two stages of mmpose's `ResNet`, which takes the `options`."""

    stride = 8

    def __init__(self, depth: int = 50, **options: Any) -> None:
        if "init_cfg" in options:
            raise InputError("A stem's start is set in `model.backbone.init_cfg`.")
        stages = dict(num_stages=2, strides=(1, 2), dilations=(1, 1), out_indices=(1,))
        super().__init__(depth, **stages, **options)
        self.out_channels: int = self.feat_dim


@MODELS.register_module()
class HRNetStem(nn.Module):
    """Three stages of HRNet-W`width`, of which the last module fuses into the top branch only.

    mmpose's `HRNet` always builds a fourth, so this is made of its parts.
    """

    stride = 4

    def __init__(self, width: int = 32) -> None:
        super().__init__()
        self.out_channels = width
        self.conv1, self.bn1, _ = _convolution(3, 64, stride=2)
        self.conv2, self.bn2, _ = _convolution(64, 64, stride=2)
        self.layer1 = ResLayer(Bottleneck, 4, 64, 256)
        self.transition1 = nn.ModuleList(
            [_convolution(256, width, stride=1), _new_branch(256, 2 * width)]
        )
        self.stage2 = nn.Sequential(_Exchange(width, branches=2))
        self.transition2 = nn.ModuleList(
            [nn.Identity(), nn.Identity(), _new_branch(2 * width, 4 * width)]
        )
        self.stage3 = nn.Sequential(
            *(_Exchange(width, branches=3, all_outputs=index < 3) for index in range(4))
        )

    def forward(self, images: Tensor) -> tuple[Tensor]:
        features = self.bn1(self.conv1(images)).relu_()
        features = self.layer1(self.bn2(self.conv2(features)).relu_())
        branches = self.stage2([transition(features) for transition in self.transition1])
        (top,) = self.stage3([*branches, self.transition2[-1](branches[-1])])
        return (top,)


def _convolution(in_channels: int, out_channels: int, stride: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(in_channels, out_channels, 3, stride, padding=1, bias=False),
        nn.BatchNorm2d(out_channels),
        nn.ReLU(inplace=True),
    )


def _new_branch(in_channels: int, out_channels: int) -> nn.Sequential:
    return nn.Sequential(_convolution(in_channels, out_channels, stride=2))


class _Exchange(HRModule):
    def __init__(self, width: int, branches: int, all_outputs: bool = True) -> None:
        widths = [width * 2**branch for branch in range(branches)]
        super().__init__(branches, BasicBlock, [4] * branches, widths, widths, all_outputs)

    def forward(self, branches: list[Tensor]) -> list[Tensor]:
        # mmpose overwrites the list's items, from which activation checkpointing starts again.
        return super().forward(list(branches))
