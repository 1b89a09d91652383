"""Re-identification: TransReID, and three additions for people who are partly hidden."""

from mmvitpose.models.reid.model import ReID

__all__ = ["ReID"]
