"""Everything that draws. Images are 8-bit BGR arrays (H, W, 3)."""

from mmvitpose.visualization.attention import draw_areas
from mmvitpose.visualization.attention_page import save_page
from mmvitpose.visualization.curves import headlines, save_curves
from mmvitpose.visualization.detections import draw_detections, draw_prior
from mmvitpose.visualization.images import save_image, tile
from mmvitpose.visualization.people import draw_heat, draw_matches
from mmvitpose.visualization.pose import draw_crop, draw_pose
from mmvitpose.visualization.segments import draw_segments

__all__ = [
    "draw_areas",
    "draw_crop",
    "draw_detections",
    "draw_heat",
    "draw_matches",
    "draw_pose",
    "draw_prior",
    "draw_segments",
    "headlines",
    "save_curves",
    "save_image",
    "save_page",
    "tile",
]
