from mmvitpose.datasets.figures import FigurePartsDataset, FigurePeopleDataset, FiguresDataset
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
from mmvitpose.datasets.segments import (
    CityscapesLabels,
    LabelFolders,
    LoadLabels,
    PackSegments,
    RandomColours,
    RandomMixedCrop,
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
    "CityscapesLabels",
    "CocoDataset",
    "CocoWholeBodyDataset",
    "FigurePartsDataset",
    "FigurePeopleDataset",
    "FiguresDataset",
    "IdentitySampler",
    "ImageFolder",
    "LabelFolders",
    "LoadLabels",
    "LoadPhoto",
    "MarketDataset",
    "MpiiDataset",
    "MultiDataset",
    "OCHumanDataset",
    "PackCrop",
    "PackImage",
    "PackPerson",
    "PackSegments",
    "PersonFolders",
    "RandomBBoxTransform",
    "RandomColours",
    "RandomCropAndMirror",
    "RandomErasedBox",
    "RandomMirror",
    "RandomMirrorAndShift",
    "RandomMixedCrop",
    "ResizePerson",
    "UDPCrop",
]
