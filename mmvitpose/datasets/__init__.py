from mmvitpose.datasets.figures import FiguresDataset
from mmvitpose.datasets.keypoints import (
    AP10KDataset,
    CocoDataset,
    CocoWholeBodyDataset,
    MpiiDataset,
    OCHumanDataset,
)
from mmvitpose.datasets.transforms import (
    LoadPhoto,
    PackCrop,
    RandomBBoxTransform,
    RandomMirror,
    UDPCrop,
)

__all__ = [
    "AP10KDataset",
    "CocoDataset",
    "CocoWholeBodyDataset",
    "FiguresDataset",
    "LoadPhoto",
    "MpiiDataset",
    "OCHumanDataset",
    "PackCrop",
    "RandomBBoxTransform",
    "RandomMirror",
    "UDPCrop",
]
