from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import torch
from mmengine.model import BaseModel
from torch import Tensor, nn

from mmvitpose.checkpoints.detector import for_detector
from mmvitpose.classes import check_classes, other_classes
from mmvitpose.errors import InputError
from mmvitpose.models.backbones import DetectionViT, ViT
from mmvitpose.models.maskvd.canvas import Canvas, box_scale, pad
from mmvitpose.models.maskvd.encoders import Reuse
from mmvitpose.models.maskvd.masks import Masking, covered_area
from mmvitpose.models.maskvd.pyramid import SimplePyramid
from mmvitpose.models.maskvd.rcnn import RCNN, HeadOptions
from mmvitpose.models.maskvd.stream import Stream
from mmvitpose.models.maskvd.training_frames import Augment, as_masked
from mmvitpose.registry import MODELS
from mmvitpose.structures import FrameBatch

Options = dict[str, Any] | None


@MODELS.register_module()
class MaskVD(BaseModel):
    """A Faster R-CNN that computes every `period`-th frame whole, and of the others a `mask`.

    `rcnn`, `canvas`, `augment`, `mask` and `reuse` hold the options of `HeadOptions`, `Canvas`,
    `Augment`, `Masking` and `Reuse`. The `classes` and the `prior` come from the training data.
    """

    task = "detection"
    adapt_checkpoint = for_detector
    sized_by_data = ("classes",)
    prior: Tensor

    def __init__(
        self,
        backbone: dict[str, Any],
        neck: dict[str, Any],
        rcnn: Options = None,
        classes: Sequence[str] | None = None,
        class_token: bool = False,
        canvas: Options = None,
        augment: Options = None,
        period: int = 1,
        mask: Options = None,
        reuse: Options = None,
        data_preprocessor: Options = None,
    ) -> None:
        super().__init__(
            MODELS.build(data_preprocessor or dict(type="mmvitpose.FramePreprocessor"))
        )
        self.backbone = MODELS.build(backbone)
        is_vit = isinstance(self.backbone, ViT)
        self.neck = MODELS.build(dict(neck, in_channels=self.backbone.width) if is_vit else neck)
        self.class_token = (
            nn.Parameter(0.02 * torch.randn(1, 1, self.backbone.width)) if class_token else None
        )
        self.canvas = Canvas(
            **(dict(size=self.backbone.img_size) if is_vit else {}) | (canvas or {})
        )
        self.augment = Augment(**augment or {})
        self.period = period
        self.mask = Masking(**mask or {})
        self.reuse = Reuse(**reuse or {})
        self._check_parts()
        self.register_buffer("prior", torch.zeros(self.canvas.grid))
        self.classes: list[str] = []
        self.rcnn = self._build_rcnn(1, HeadOptions(**rcnn or {}))
        if classes is not None:
            self.set_classes(classes)
        self._stream: Stream | None = None

    def _check_parts(self) -> None:
        if type(self.period) is not int or self.period < 1:
            raise InputError("`model.period` is a whole number of frames, and 1 for no masking.")
        if isinstance(self.backbone, ViT) and not (
            isinstance(self.backbone, DetectionViT) and isinstance(self.neck, SimplePyramid)
        ):
            raise InputError("A transformer detector is a `DetectionViT` with a `SimplePyramid`.")
        if self.class_token is not None:
            self.backbone.require_loose_tokens("A class token")
        elif self.reuse.prune_keep < 1:
            raise InputError(
                "Pruning follows a class token's attention. Set `model.class_token=True`."
            )
        if self.reuse.prune_keep < 1 and not {*self.reuse.prune_blocks} <= {
            *range(len(self.backbone.layers))
        }:
            raise InputError(
                f"`model.reuse.prune_blocks` are 0 to {len(self.backbone.layers) - 1}."
            )

    def _build_rcnn(self, num_classes: int, options: HeadOptions) -> RCNN:
        # An FPN states no strides, and a CNN's first stage has 4.
        strides = getattr(self.neck, "strides", None) or [4 << n for n in range(self.neck.num_outs)]
        built = RCNN(self.neck.out_channels, strides, num_classes, options)
        return built.to(self.prior.device).train(self.training)

    def set_classes(self, names: Sequence[str]) -> None:
        """Another number of classes makes new heads."""
        names = check_classes(names, is_segmentation=False)
        if len(names) != (len(self.classes) or 1):
            self.rcnn = self._build_rcnn(len(names), self.rcnn.options)
        self.classes = names

    # Weights and data

    @torch.no_grad()
    def init_weights(self) -> None:
        if self.class_token is not None and (tokens := self.backbone.load_start()) is not None:
            self.class_token.copy_(tokens[:, :1])
        super().init_weights()

    def no_weight_decay(self) -> list[nn.Parameter]:
        return [] if self.class_token is None else [self.class_token]

    @property
    def lacks_prior(self) -> bool:
        return self.period > 1 and self.mask.uses_prior and not self.prior.any()

    def learn_prior(self, dataset: Any) -> None:
        """Add up the training boxes, as they lie on the canvas in a test."""
        batches = (
            boxes * box_scale(shape, self.canvas.fitted(shape))
            for shape, boxes in dataset.box_batches()
        )
        self.prior.copy_(torch.from_numpy(covered_area(batches, self.canvas.grid)))

    def describe(self) -> str:
        height, width = self.canvas.size
        kind = self.mask.kind + " and change" * (self.mask.change is not None)
        masks = f"{kind} masks with a period of {self.period}" if self.period > 1 else "unmasked"
        return f"{type(self.backbone).__name__} + Faster R-CNN on {height}x{width}, {masks}"

    def structure(self) -> dict[str, Any]:
        """The settings that change the output and that no weight's shape reveals."""
        options = self.rcnn.options
        ratios = np.asarray(options.anchor_ratios, float).tolist()
        return {"rcnn.anchor_scale": options.anchor_scale, "rcnn.anchor_ratios": ratios}

    def check_dataset(self, metainfo: dict[str, Any]) -> None:
        if not metainfo.get("has_boxes"):
            raise InputError("The dataset has no frames with boxes, which detection needs.")
        if self.classes and (theirs := metainfo["classes"]) != self.classes:
            raise other_classes(self.classes, theirs)

    # Steps

    def features(self, images: Tensor) -> tuple[Tensor, ...]:
        """The pyramid of normalised canvases (B, 3, H, W)."""
        tokens = () if self.class_token is None else (self.class_token,)
        return self.neck(self.backbone(images, *tokens))

    def loss(self, frames: Sequence[Tensor], batch: FrameBatch) -> dict[str, Any]:
        images, truths = [], []
        for frame, labels in zip(frames, batch.instances, strict=True):
            own = as_masked(self, frame, labels) if "earlier" in labels else (frame, labels)
            image, truth = self.augment(*own, self.canvas)
            images.append(self.data_preprocessor.normalise(image))
            truths.append(truth)
        shapes = [(image.shape[1], image.shape[2]) for image in images]
        padded = self.canvas.padded(np.max(shapes, 0).tolist())
        maps = self.features(torch.stack([pad(image, padded) for image in images]))
        return self.rcnn.loss(maps, truths, shapes)

    def train(self, mode: bool = True) -> Self:
        self._stream = None  # its features would outlive the weights that made them
        return super().train(mode)

    def predict_batch(self, inputs: Any, data_samples: FrameBatch) -> list[dict[str, Any]]:
        """Each frame's labels, with its `detections`. Frames continue those of the last call."""
        stream = self._stream = self._stream or Stream(self)
        return [
            dict(own, detections=stream(frame, (own["video"], own["frame"])))
            for frame, own in zip(inputs, data_samples.instances, strict=True)
        ]

    def forward(self, inputs: Any, data_samples: Any = None, mode: str = "tensor") -> Any:
        if mode == "tensor":
            return self.features(inputs)
        return (self.loss if mode == "loss" else self.predict_batch)(inputs, data_samples)
