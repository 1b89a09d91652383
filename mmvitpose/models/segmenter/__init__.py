from mmvitpose.models.segmenter.decoders import LinearDecoder, MaskTransformer
from mmvitpose.models.segmenter.model import Segmenter

__all__ = ["LinearDecoder", "MaskTransformer", "Segmenter"]
