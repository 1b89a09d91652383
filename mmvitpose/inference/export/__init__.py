"""Write a model for other runtimes."""

from mmvitpose.inference.export.hub_layout import export_for_transformers
from mmvitpose.inference.export.onnx_export import export_onnx

__all__ = ["export_for_transformers", "export_onnx"]
