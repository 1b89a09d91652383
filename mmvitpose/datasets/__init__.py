from mmvitpose.datasets.figures import FigurePeopleDataset, FiguresDataset
from mmvitpose.datasets.keypoints import (
    AicDataset,
    AP10KDataset,
    CocoDataset,
    CocoWholeBodyDataset,
    MpiiDataset,
    OCHumanDataset,
)
from mmvitpose.datasets.multi import MultiDataset
from mmvitpose.datasets.people import (
    IdentitySampler,
    MarketDataset,
    PackPerson,
    PersonFolders,
    RandomErasedBox,
    RandomMirrorAndShift,
    ResizePerson,
)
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
    "FigurePeopleDataset",
    "FiguresDataset",
    "IdentitySampler",
    "ImageFolder",
    "LoadPhoto",
    "MarketDataset",
    "MpiiDataset",
    "MultiDataset",
    "OCHumanDataset",
    "PackCrop",
    "PackImage",
    "PackPerson",
    "PersonFolders",
    "RandomBBoxTransform",
    "RandomCropAndMirror",
    "RandomErasedBox",
    "RandomMirror",
    "RandomMirrorAndShift",
    "ResizePerson",
    "UDPCrop",
]
