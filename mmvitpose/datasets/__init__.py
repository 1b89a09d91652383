from mmvitpose.datasets.figures import FiguresDataset
from mmvitpose.datasets.keypoints import (
    AicDataset,
    AP10KDataset,
    CocoDataset,
    CocoWholeBodyDataset,
    MpiiDataset,
    OCHumanDataset,
)
from mmvitpose.datasets.multi import MultiDataset
from mmvitpose.datasets.transforms import (
    LoadPhoto,
    PackCrop,
    RandomBBoxTransform,
    RandomMirror,
    UDPCrop,
)
from mmvitpose.datasets.unlabelled import ImageFolder, PackImage, RandomCropAndMirror

__all__ = [
    "AP10KDataset",
    "AicDataset",
    "CocoDataset",
    "CocoWholeBodyDataset",
    "FiguresDataset",
    "ImageFolder",
    "LoadPhoto",
    "MpiiDataset",
    "MultiDataset",
    "OCHumanDataset",
    "PackCrop",
    "PackImage",
    "RandomBBoxTransform",
    "RandomCropAndMirror",
    "RandomMirror",
    "UDPCrop",
]
