from collections.abc import Iterator, Sequence
from itertools import chain, groupby, islice
from typing import Any

import torch
import torch.nn.functional as F
from mmengine.model import BaseModel
from torch import Tensor, nn

from mmvitpose.checkpoints.segmenter import DEIT_NOTE, for_segmenter
from mmvitpose.classes import check_classes, other_classes
from mmvitpose.errors import InputError
from mmvitpose.models.backbones.vit import require_plain_vit
from mmvitpose.models.segmenter.upsampling import best_classes, pixel_cross_entropy
from mmvitpose.models.segmenter.views import Testing
from mmvitpose.registry import MODELS
from mmvitpose.structures import SegmentBatch


@MODELS.register_module()
class Segmenter(BaseModel):
    """Gives each pixel of images (B, 3, H, W) a class.

    The names in `classes` come from the training data, and in testing from the checkpoint. A
    `distilled` DeiT has a second token beside the class token. `test_cfg` is a `Testing`.
    """

    task = "segmentation"
    adapt_checkpoint = for_segmenter
    sized_by_data = ("classes",)
    decoder: Any

    def __init__(
        self,
        backbone: dict[str, Any],
        decoder: dict[str, Any],
        classes: Sequence[str] | None = None,
        distilled: bool = False,
        test_cfg: dict[str, Any] | None = None,
        data_preprocessor: dict[str, Any] | None = None,
    ) -> None:
        super().__init__(
            MODELS.build(data_preprocessor or dict(type="mmvitpose.BatchPreprocessor"))
        )
        self.backbone = MODELS.build(backbone)
        require_plain_vit(self.backbone, "Segmenter")
        self.class_token = nn.Parameter(0.02 * torch.randn(1, 1 + distilled, self.backbone.width))
        self.stride = self.backbone.patch_embed.stride
        self.testing = Testing(**dict(window=self.backbone.img_size) | (test_cfg or {}))
        self._decoder_config = decoder
        self.classes: list[str] = []
        self.decoder = self._build_decoder(2)  # so that a misspelt option fails now
        if classes is not None:
            self.set_classes(classes)

    def _build_decoder(self, num_classes: int) -> nn.Module:
        sizes = dict(width=self.backbone.width, num_classes=num_classes)
        built = MODELS.build(dict(self._decoder_config, _scope_="mmvitpose"), default_args=sizes)
        return built.to(self.class_token.device).train(self.training)

    def set_classes(self, names: Sequence[str]) -> None:
        """Another number of classes makes a new decoder."""
        names = check_classes(names)
        if len(names) != (len(self.classes) or 2):
            self.decoder = self._build_decoder(len(names))
        self.classes = names

    # Weights and data

    @torch.no_grad()
    def init_weights(self) -> None:
        tokens = self.backbone.load_start()
        self.backbone.init_weights()
        if tokens is None:
            return
        if tokens.shape != self.class_token.shape:
            raise InputError(
                f"The backbone's start has {tokens.shape[1]} tokens beside its patches. Set "
                f"`model.distilled={tokens.shape[1] == 2}`.{DEIT_NOTE * (tokens.shape[1] == 2)}"
            )
        self.class_token.copy_(tokens)

    def decay_levels(self) -> list[list[nn.Parameter]]:
        return [[self.class_token], *([] for _ in self.backbone.layers)]

    def no_weight_decay(self) -> list[nn.Parameter]:
        return [self.class_token]

    def describe(self) -> str:
        parts = f"{type(self.backbone).__name__} + {type(self.decoder).__name__}"
        return f"Segmenter, {parts}, tested in {self.testing.describe()}"

    def structure(self) -> dict[str, Any]:
        """The settings that change the output and that no weight's shape reveals."""
        return {
            "backbone.norm_eps": self.backbone.norm.eps,
            "backbone.position_resize": self.backbone.position_resize,
            "decoder.num_heads": getattr(self.decoder, "num_heads", None),
        }

    def check_dataset(self, metainfo: dict[str, Any]) -> None:
        """Labels without names only need to lie among the model's classes."""
        if "label_values" not in metainfo:
            raise InputError("The dataset has no label images, which segmentation needs.")
        theirs = metainfo["classes"]
        fits = theirs == self.classes if metainfo["is_named"] else len(theirs) <= len(self.classes)
        if self.classes and not fits:
            raise other_classes(self.classes, theirs)

    def check_test_images(self, dataset: Any) -> None:
        """So that an image past the limits stops a run before it has trained."""
        for (width, height), name in getattr(dataset, "sizes", {}).items():
            self.testing.views(height, width, name)

    # Steps

    def features(self, images: Tensor) -> Tensor:
        """The encoded patches (B, rows, columns, C), of images padded to whole patches."""
        height, width = images.shape[2:]
        if height % self.stride or width % self.stride:
            images = F.pad(images, (0, -width % self.stride, 0, -height % self.stride))
        return self.backbone(images, self.class_token)[0].permute(0, 2, 3, 1)

    def scores(self, images: Tensor) -> Tensor:
        """(B, rows, columns, K), which give the logits when they are enlarged."""
        if not self.classes:
            raise InputError("The model has no classes. Load a checkpoint, or set `model.classes`.")
        patches = self.features(images)
        return self.decoder(patches.flatten(1, 2)).unflatten(1, patches.shape[1:3])

    def logits(self, scores: Tensor, height: int, width: int) -> Tensor:
        """(B, K, height, width). Training and testing do without them."""
        padded = height + -height % self.stride, width + -width % self.stride
        enlarged = F.interpolate(scores.permute(0, 3, 1, 2), padded, mode="bilinear")
        return enlarged[..., :height, :width]

    def loss(self, images: Tensor, batch: SegmentBatch) -> dict[str, Tensor]:
        if isinstance(images, list):
            raise InputError(
                "Training images differ in size. Add `RandomMixedCrop` to the pipeline."
            )
        for image, instance in zip(images, batch.instances, strict=True):
            height, width = instance["img_shape"]  # beyond it lies padding, which is 0 to the model
            image[:, height:] = image[:, :, width:] = 0
        labels = torch.stack(batch.labels)
        return dict(loss=pixel_cross_entropy(self.scores(images), labels, self.stride))

    def segment(self, images: Sequence[Tensor], names: Sequence[str]) -> list[Tensor]:
        """The classes (H, W) of normalised images (3, H, W) of any sizes. Errors use `names`."""
        views = [
            self.testing.views(image.shape[1], image.shape[2], name)
            for image, name in zip(images, names, strict=True)
        ]
        windows = (
            view.windows(image) for image, own in zip(images, views, strict=True) for view in own
        )
        scores = self._score_windows(chain.from_iterable(windows))
        return [
            best_classes([view.join(list(islice(scores, len(view))), self.stride) for view in own])
            for own in views
        ]

    def _score_windows(self, windows: Iterator[Tensor]) -> Iterator[Tensor]:
        for _, alike in groupby(windows, lambda window: window.shape):
            while some := list(islice(alike, self.testing.windows_per_pass)):
                scores = self.scores(torch.stack(some)).detach()
                if not scores.sum().isfinite():
                    raise InputError(
                        "The model's scores are not finite. Its weights have diverged."
                    )
                yield from scores

    def predict_batch(self, inputs: Any, data_samples: SegmentBatch) -> list[dict[str, Any]]:
        """Each image's file and `labels`, with the `prediction` (H, W) and its `classes`' names."""
        instances, labels = data_samples.instances, data_samples.labels
        found = self.segment(inputs, [own.get("img_path", "The image") for own in instances])
        return [
            dict(instance, labels=own, prediction=prediction, classes=self.classes)
            for instance, own, prediction in zip(instances, labels, found, strict=True)
        ]

    def forward(self, inputs: Tensor, data_samples: Any = None, mode: str = "tensor") -> Any:
        if mode == "tensor":
            return self.logits(self.scores(inputs), *inputs.shape[2:])
        return (self.loss if mode == "loss" else self.predict_batch)(inputs, data_samples)
