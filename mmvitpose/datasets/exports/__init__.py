"""Keypoints as labelling tools export them. One reader for each format feeds `KeypointExport`."""

from mmvitpose.datasets.exports.dataset import KeypointExport

__all__ = ["KeypointExport"]
