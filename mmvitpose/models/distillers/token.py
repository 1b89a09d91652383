"""The knowledge token: learned on a frozen teacher, then given to a student."""

from collections.abc import Mapping
from typing import Any, Self

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from mmvitpose.checkpoints import load_weights
from mmvitpose.checkpoints.checks import check_keypoints
from mmvitpose.checkpoints.reading import read_with_advice
from mmvitpose.console import say
from mmvitpose.errors import InputError
from mmvitpose.models.backbones.vit import require_plain_vit
from mmvitpose.models.distillers.base import Distiller
from mmvitpose.models.distillers.output import OutputDistiller
from mmvitpose.models.pose_estimator import PoseEstimator
from mmvitpose.registry import MODELS


@MODELS.register_module()
class KnowledgeTokenLearner(PoseEstimator):
    """The teacher, with the weights of `checkpoint`, and one more token. Only that is trained.

    Only that is saved, too: the teacher's weights are read from `checkpoint` each time.
    """

    def __init__(self, checkpoint: str, **teacher: Any) -> None:
        super().__init__(**teacher)
        require_plain_vit(self.backbone, "A knowledge token")
        self.checkpoint = checkpoint
        self.requires_grad_(False).eval()
        self.knowledge_token = nn.Parameter(0.02 * torch.randn(1, 1, self.backbone.width))
        self._dataset_meta: dict[str, Any] = {}
        self._has_teacher = False

    def check_dataset(self, metainfo: dict[str, Any]) -> None:
        super().check_dataset(metainfo)
        self._dataset_meta = metainfo

    def init_weights(self) -> None:
        if self._has_teacher:
            return
        weights = read_with_advice(
            self.checkpoint, "It is the trained teacher, `model.checkpoint`."
        )
        teacher = nn.ModuleDict(dict(self.named_children()))
        teacher.dataset = self.dataset  # type: ignore[assignment]
        load_weights(teacher, weights, self._dataset_meta)
        say(f"Teacher: {self.checkpoint}, frozen.")
        self._has_teacher = True

    def train(self, mode: bool = True) -> Self:
        return super().train(False)  # no drop path, and BatchNorm keeps its statistics

    def extract_feat(self, inputs: Tensor) -> tuple[Tensor]:
        features = self.backbone(inputs, self.knowledge_token)
        return self.neck(features) if self.with_neck else features

    def state_dict(self, *args: Any, prefix: str = "", **options: Any) -> dict[str, Tensor]:
        state = super().state_dict(*args, prefix=prefix, **options)
        for key in [key for key in state if key.startswith(prefix)]:
            if key != f"{prefix}knowledge_token":
                del state[key]
        return state

    @torch.no_grad()
    def load_state_dict(self, state_dict: Mapping[str, Tensor], *_: Any, **__: Any) -> None:
        self.init_weights()
        self.knowledge_token.copy_(state_dict["knowledge_token"])


@MODELS.register_module()
class TokenDistiller(Distiller):
    """Gives the student the token that a `KnowledgeTokenLearner` saved, to keep for good."""

    def __init__(self, token: str, **options: Any) -> None:
        super().__init__(**options)
        self.token = token

    def check(self, student: Any) -> None:
        super().check(student)
        require_plain_vit(student.backbone, "A knowledge token")

    def prepare(self, student: Any, dataset_meta: dict[str, Any]) -> None:
        advice = "`model.distiller.token` is the result of a run like knowledge_token_l_coco.py."
        source = read_with_advice(self.token, advice)
        if "knowledge_token" not in source.weights:
            raise InputError(f"{self.token} holds no knowledge token. {advice}")
        check_keypoints(f"The token {self.token}", source.dataset_meta, dataset_meta, advice)
        # A learned projection would make it an ordinary learned token.
        backbone = student.backbone
        token = F.interpolate(source.weights["knowledge_token"], backbone.width, mode="linear")
        own = backbone.with_extra_tokens(token[:, :0])
        if not torch.isclose(own, token).all(2).any():  # a student that goes on has it already
            backbone.extra_tokens = torch.cat([own, token], 1)
        say(f"Knowledge token: from {self.token}.")


@MODELS.register_module()
class OutputTokenDistiller(OutputDistiller, TokenDistiller):
    """Both: takes a `teacher` and a `token`."""
