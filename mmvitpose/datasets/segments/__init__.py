from mmvitpose.datasets.segments.layouts import CityscapesLabels, LabelFolders
from mmvitpose.datasets.segments.transforms import (
    LoadLabels,
    PackSegments,
    RandomColours,
    RandomMixedCrop,
)

__all__ = [
    "CityscapesLabels",
    "LabelFolders",
    "LoadLabels",
    "PackSegments",
    "RandomColours",
    "RandomMixedCrop",
]
