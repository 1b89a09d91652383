"""Built-in data: drawn figures with exact labels.

`body` says who a figure is and how it stands, `scene` draws figures with their keypoints and part
masks, `dataset` saves scenes as COCO files, `people` crops for re-identification, `parts` label
images for segmentation, and `motion` videos for detection.
"""

from mmvitpose.datasets.figures.body import Figure, Identity, Pose
from mmvitpose.datasets.figures.dataset import FiguresDataset, write_scenes
from mmvitpose.datasets.figures.motion import FigureVideosDataset, write_videos
from mmvitpose.datasets.figures.parts import FigurePartsDataset
from mmvitpose.datasets.figures.people import FigurePeopleDataset, write_people
from mmvitpose.datasets.figures.scene import PARTS, Scene, random_scene

__all__ = [
    "PARTS",
    "Figure",
    "FigurePartsDataset",
    "FigurePeopleDataset",
    "FigureVideosDataset",
    "FiguresDataset",
    "Identity",
    "Pose",
    "Scene",
    "random_scene",
    "write_people",
    "write_scenes",
    "write_videos",
]
