import copy
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, Literal

import torch
import torch.nn.functional as F
from mmengine.model import BaseModel
from torch import Tensor, nn

from mmvitpose.checkpoints.reid import for_reid
from mmvitpose.errors import InputError, check_choice
from mmvitpose.layers import Grouping, init_linear_layers
from mmvitpose.models.backbones.vit import require_plain_vit
from mmvitpose.models.reid.augment import erase, move
from mmvitpose.models.reid.cameras import Camera, CameraEmbedding, Cameras
from mmvitpose.models.reid.cross_attention import HeatmapCrossAttention
from mmvitpose.models.reid.guide import PoseGuide
from mmvitpose.models.reid.losses import IdentityLoss
from mmvitpose.registry import MODELS
from mmvitpose.structures import PersonBatch


@MODELS.register_module()
class ReID(BaseModel):
    """Turns person crops (B, 3, H, W) into embeddings: a global feature, then one for each group.

    The backbone is the global branch. With a `grouping`, a local branch has its own copy of the
    last block or, with `diverse_features`, of the last two. `cross_attention` and its `pose` model
    serve training only. `num_identities` and `cameras` come from the training data, and in testing
    from the checkpoint.
    """

    task = "reid"
    adapt_checkpoint = for_reid
    sized_by_data = ("num_identities", "cameras")
    local_layers: Any

    def __init__(
        self,
        backbone: dict[str, Any],
        grouping: dict[str, Any] | None = None,
        diverse_features: bool = False,
        cross_attention: dict[str, Any] | None = None,
        pose: dict[str, Any] | None = None,
        camera_factor: float = 3.0,
        test_feature: Literal["before_neck", "after_neck"] = "before_neck",
        loss: dict[str, Any] | None = None,
        num_identities: int | None = None,
        cameras: Sequence[Camera] | None = None,
        data_preprocessor: dict[str, Any] | None = None,
    ) -> None:
        super().__init__(
            MODELS.build(data_preprocessor or dict(type="mmvitpose.BatchPreprocessor"))
        )
        check_choice("ReID's test_feature", test_feature, ("before_neck", "after_neck"))
        self.backbone = MODELS.build(backbone)
        require_plain_vit(self.backbone, "ReID")
        width, depth = self.backbone.width, len(self.backbone.layers)
        self.class_token = nn.Parameter(0.02 * torch.randn(1, 1, width))
        self.cameras = CameraEmbedding(cameras or [], width, camera_factor)
        self.test_feature = test_feature
        self.identity_loss = IdentityLoss(**loss or {})

        self.grouping = Grouping(**grouping) if grouping else None
        if diverse_features and not self.grouping:
            raise InputError("`model.diverse_features` needs a local branch. Set `model.grouping`.")
        self.num_shared = depth - 1 - diverse_features
        if self.grouping:
            copies = {str(i): self.backbone.layers[i] for i in range(self.num_shared, depth)}
            self.local_layers = nn.ModuleDict(copy.deepcopy(copies))
            self.local_norm = copy.deepcopy(self.backbone.norm)
        groups = self.grouping.groups if self.grouping else 0
        if groups > self.backbone.pos_embed[0, ..., 0].numel():
            raise InputError(f"The crop has fewer patches than `model.grouping.groups={groups}`.")

        self.embedding_width = width * (1 + groups)
        self.cross_attention = self._build_cross_attention(cross_attention)
        self.pose = PoseGuide(**pose) if pose and self.cross_attention else None
        # One for each feature of the embedding, and then the cross-attention's.
        self.necks = nn.ModuleList(
            nn.BatchNorm1d(width) for _ in range(1 + groups + bool(self.cross_attention))
        )
        for neck in self.necks:
            neck.bias.requires_grad = False
        self.num_identities = num_identities
        self.classifiers = nn.ModuleList(
            nn.Linear(width, num_identities, bias=False) for _ in self.necks if num_identities
        )

    def _build_cross_attention(self, options: dict | None) -> HeatmapCrossAttention | None:
        if not options:
            return None
        built = HeatmapCrossAttention(self.backbone.width, self.backbone.num_heads, **options)
        if not 1 <= built.layer <= self.num_shared:
            raise InputError(
                f"`model.cross_attention.layer` must be a shared block: 1 to {self.num_shared}."
            )
        return built

    # Weights and data

    @torch.no_grad()
    def init_weights(self) -> None:
        backbone = self.backbone
        tokens = backbone.load_start()
        backbone.init_weights()
        # DINOv2's class token is the first of its extra ones.
        tokens = backbone.extra_tokens if tokens is None else tokens
        if tokens is not None:
            self.class_token.copy_(tokens[:, :1])
        if self.grouping:
            for index, block in self.local_layers.items():
                block.load_state_dict(backbone.layers[int(index)].state_dict())
            self.local_norm.load_state_dict(backbone.norm.state_dict())
        if self.cross_attention:
            init_linear_layers(self.cross_attention)
        for weight in self.classifiers.parameters():
            nn.init.normal_(weight, std=0.001)

    def decay_levels(self) -> list[list[nn.Parameter]]:
        """The local blocks lie as far below the top as the blocks that they are copies of."""
        levels: list[list[nn.Parameter]] = [[] for _ in self.backbone.decay_levels()]
        levels[0] = self.no_weight_decay()
        for index, block in self.local_layers.items() if self.grouping else ():
            levels[int(index) + 1] = list(block.parameters())
        return levels

    def describe(self) -> str:
        parts = [f"{self.grouping.kind} groups"] if self.grouping else []
        parts += ["diverse features"] if self.grouping and len(self.local_layers) > 1 else []
        parts += [f"{self.cross_attention.mode} cross-attention"] if self.cross_attention else []
        return " + ".join([f"ReID on a {type(self.backbone).__name__}", *parts])

    def no_weight_decay(self) -> list[nn.Parameter]:
        return [self.class_token, *self.cameras.parameters()]

    def structure(self) -> dict[str, Any]:
        """The settings that change the embedding and that no weight's shape reveals."""
        grouping = asdict(self.grouping) if self.grouping else dict(kind=None)
        settings = {f"grouping.{key}": value for key, value in grouping.items()}
        return settings | dict(camera_factor=self.cameras.factor)

    def check_dataset(self, metainfo: dict[str, Any]) -> None:
        if "cameras" not in metainfo:
            raise InputError("The dataset has no identities, which re-identification needs.")
        self.cameras.check(metainfo["cameras"])

    def check_training_data(self, metainfo: dict[str, Any]) -> None:
        if self.num_identities != metainfo["num_identities"]:
            raise InputError(
                f"`model.num_identities` is {self.num_identities}, and the training data has "
                f"{metainfo['num_identities']}. Set it to None, and it follows the data."
            )
        if self.cameras.factor and self.cameras.names != metainfo["cameras"]:
            raise InputError(
                f"`model.cameras` must be those of the training data, {metainfo['cameras']}. Set "
                "it to None, and it follows the data."
            )
        if self.cross_attention and not self.pose:
            raise InputError("Cross-attention needs a pose model. Set `model.pose.checkpoint`.")

    # Steps

    def embed(self, images: Tensor, cameras: Cameras = None) -> Tensor:
        """Tokens (B, N, C): the patches row by row, any extra ones, and last the class token."""
        patches = self.backbone.embed(images).flatten(1, 2)
        return self.cameras(self.backbone.with_extra_tokens(patches, self.class_token), cameras)

    def features(
        self, images: Tensor, cameras: Cameras = None, heat: Tensor | None = None
    ) -> list[Tensor]:
        """One (B, C) for each neck. The cross-attention's needs `heat` (B, patches)."""
        rows, columns = self.backbone.patch_embed.grid(images.shape[2:])
        tokens, count, side = self.embed(images, cameras), rows * columns, []
        blocks = list(self.backbone.layers)
        for number, block in enumerate(blocks[: self.num_shared], start=1):
            tokens = block(tokens)
            if heat is not None and self.cross_attention and number == self.cross_attention.layer:
                side = [self.cross_attention(tokens[:, :count], tokens[:, -1], heat)]

        whole = tokens
        for block in blocks[self.num_shared : -1]:
            whole = block(whole)
        return [
            self.backbone.norm(blocks[-1].last_token(whole)),
            *self._local(tokens, count),
            *side,
        ]

    def _local(self, tokens: Tensor, count: int) -> Sequence[Tensor]:
        if not self.grouping:
            return []
        *blocks, last = self.local_layers.values()
        for block in blocks:
            tokens = block(tokens)
        groups = self.grouping(tokens[:, :count])
        others = tokens[:, None, count:].expand(-1, groups.shape[1], -1, -1)
        features = self.local_norm(last.last_token(torch.cat([groups, others], 2).flatten(0, 1)))
        return features.unflatten(0, groups.shape[:2]).unbind(1)

    def embeddings(self, images: Tensor, cameras: Cameras = None) -> Tensor:
        """(B, D), not normalised. Together, the local features weigh less than the global one."""
        features = self.features(images, cameras)
        if self.test_feature == "after_neck":
            features = [neck(feature) for neck, feature in zip(self.necks, features, strict=False)]
        whole, *parts = features
        return torch.cat([whole, *(part / len(parts) for part in parts)], 1)

    def augment(self, images: Tensor, labels: PersonBatch) -> tuple[Tensor, Tensor]:
        """The crops as training sees them, and the mask (B, 1, H, W) of what is erased."""
        return erase(move(images, labels.moves, self.data_preprocessor.offset), labels.erased)

    def loss(self, images: Tensor, labels: PersonBatch) -> dict[str, Tensor]:
        (erased, hidden), heat = self.augment(images, labels), None
        if self.pose:
            patch = self.backbone.patch_embed
            visible = self.pose.visible_map(images, labels, erased, hidden)
            visible = F.pad(visible, [patch.padding] * 4)
            heat = F.avg_pool2d(visible, patch.patch_size, patch.stride).flatten(1)
        features = self.features(erased, _cameras_of(labels), heat)
        layers = zip(features, self.necks, self.classifiers, strict=True)
        logits = [classify(neck(feature)) for feature, neck, classify in layers]
        whole, *parts = (
            self.identity_loss(feature, own, labels.identities)
            for feature, own in zip(features, logits, strict=True)
        )
        losses = {"accuracy": (logits[0].argmax(1) == labels.identities).float().mean()}
        if self.cross_attention:
            losses["loss_cross"] = self.cross_attention.loss_weight * parts.pop()
        if parts:
            return losses | dict(loss_global=whole / 2, loss_local=torch.stack(parts).mean() / 2)
        return losses | dict(loss_global=whole)

    def predict_batch(self, inputs: Tensor, data_samples: PersonBatch) -> list[dict[str, Any]]:
        """Each crop's labels, with its `embedding` of length 1."""
        vectors = F.normalize(self.embeddings(inputs, _cameras_of(data_samples)).float())
        pairs = zip(data_samples.instances, vectors.detach().cpu().numpy(), strict=True)
        return [dict(instance, embedding=vector) for instance, vector in pairs]

    def forward(self, inputs: Tensor, data_samples: Any = None, mode: str = "tensor") -> Any:
        if mode == "tensor":
            return self.embeddings(inputs, _cameras_of(data_samples) if data_samples else None)
        return (self.loss if mode == "loss" else self.predict_batch)(inputs, data_samples)


def _cameras_of(labels: PersonBatch) -> list[Camera]:
    return [instance.get("camera") for instance in labels.instances]
