"""The files that `predict` writes."""

from mmvitpose.inference.saving.folder import ResultFolder, Summary

__all__ = ["ResultFolder", "Summary"]
