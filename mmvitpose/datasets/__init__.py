from mmvitpose.datasets.exports import KeypointExport
from mmvitpose.datasets.figures import (
    FigurePartsDataset,
    FigurePeopleDataset,
    FiguresDataset,
    FigureVideosDataset,
)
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
from mmvitpose.datasets.videos import (
    CocoFrames,
    ImageNetVID,
    KittiTracking,
    LoadEarlierFrames,
    LoadFrame,
    MOTSequences,
    PackFrame,
)

__all__ = [
    "AP10KDataset",
    "AicDataset",
    "CityscapesLabels",
    "CocoDataset",
    "CocoFrames",
    "CocoWholeBodyDataset",
    "FigurePartsDataset",
    "FigurePeopleDataset",
    "FigureVideosDataset",
    "FiguresDataset",
    "IdentitySampler",
    "ImageFolder",
    "ImageNetVID",
    "KeypointExport",
    "KittiTracking",
    "LabelFolders",
    "LoadEarlierFrames",
    "LoadFrame",
    "LoadLabels",
    "LoadPhoto",
    "MOTSequences",
    "MarketDataset",
    "MpiiDataset",
    "MultiDataset",
    "OCHumanDataset",
    "PackCrop",
    "PackFrame",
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
