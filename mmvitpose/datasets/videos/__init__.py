from mmvitpose.datasets.videos.coco import CocoFrames
from mmvitpose.datasets.videos.imagenet_vid import ImageNetVID
from mmvitpose.datasets.videos.kitti import KittiTracking
from mmvitpose.datasets.videos.mot import MOTSequences
from mmvitpose.datasets.videos.transforms import LoadEarlierFrames, LoadFrame, PackFrame

__all__ = [
    "CocoFrames",
    "ImageNetVID",
    "KittiTracking",
    "LoadEarlierFrames",
    "LoadFrame",
    "MOTSequences",
    "PackFrame",
]
