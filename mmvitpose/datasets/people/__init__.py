"""Crops of people, labelled by who they show."""

from mmvitpose.datasets.people.layouts import MarketDataset, PersonFolders
from mmvitpose.datasets.people.sampler import IdentitySampler
from mmvitpose.datasets.people.transforms import (
    PackPerson,
    RandomErasedBox,
    RandomMirrorAndShift,
    ResizePerson,
)

__all__ = [
    "IdentitySampler",
    "MarketDataset",
    "PackPerson",
    "PersonFolders",
    "RandomErasedBox",
    "RandomMirrorAndShift",
    "ResizePerson",
]
