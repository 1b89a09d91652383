import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
import torch.nn.functional as F
from mmengine.model import ModuleDict
from torch import Tensor

from mmvitpose.errors import InputError, check_choice
from mmvitpose.models.backbones import ExpertViT
from mmvitpose.models.heads.base import is_batched
from mmvitpose.models.pose_estimator import PoseEstimator, check_keypoint_count, check_width
from mmvitpose.registry import MODELS
from mmvitpose.structures import PoseBatch


@MODELS.register_module()
class MultiDatasetEstimator(PoseEstimator):
    """One encoder, and for each dataset a decoder and, in an `ExpertViT`, an expert.

    `heads` maps each dataset's name to how its decoder differs from `head`; None removes it.
    `dataset` names the one that predicts, and defaults to the first.
    """

    dataset: str
    heads: Any

    def __init__(
        self,
        backbone: dict[str, Any],
        head: dict[str, Any],
        heads: dict[str, dict[str, Any] | None],
        dataset: str | None = None,
        **options: Any,
    ) -> None:
        configs = {name: {**head, **own} for name, own in heads.items() if own is not None}
        if not configs or not all(re.fullmatch(r"[\w-]+", name) for name in configs):
            raise InputError("`model.heads` needs dataset names of letters, digits, _ and -.")
        if options.get("distiller"):
            raise InputError("A distiller's student has one dataset, and this model has several.")
        kind = (
            MODELS.get(backbone["type"]) if isinstance(backbone["type"], str) else backbone["type"]
        )
        if kind and issubclass(kind, ExpertViT):
            backbone = {**backbone, "experts": list(configs)}
        first, *others = configs
        super().__init__(backbone, configs[first], dataset=dataset or first, **options)
        check_choice("The dataset", self.dataset, configs)

        # Unlike PyTorch's, mmengine's container passes `init_weights` on.
        self.heads = ModuleDict({first: self._modules.pop("head")})
        self.heads.update({name: MODELS.build(configs[name]) for name in others})
        for name, built in self.heads.items():
            check_width(self, configs[name])
            if not is_batched(built):
                raise InputError(f"The head for {name} must be one of ours, without a `decoder`.")

    @property
    def head(self) -> Any:
        if "head" in self._modules:  # while mmpose's constructor runs
            return self._modules["head"]
        check_choice("The dataset", self.dataset, self.heads)
        return self.heads[self.dataset]

    def check_dataset(self, metainfo: dict[str, Any]) -> None:
        for name, own in (metainfo.get("datasets") or {self.dataset: metainfo}).items():
            check_choice("A dataset's name, which must be in `model.heads`,", name, self.heads)
            check_keypoint_count(self.heads[name], own, f"model.heads.{name}")

    def check_training_data(self, metainfo: dict[str, Any]) -> None:
        # A decoder without data would silently fall behind the encoder.
        if idle := [name for name in self.heads if name not in metainfo.get("datasets", {})]:
            raise InputError(
                f"The training data has no dataset named {idle[0]}. Add it to a `MultiDataset`, "
                f"or set `model.heads.{idle[0]}=None`."
            )

    def extract_feat(self, inputs: Tensor, expert: Tensor | None = None) -> tuple[Tensor]:
        if isinstance(self.backbone, ExpertViT):
            check_choice("The dataset", self.dataset, self.heads)
            own = list(self.heads).index(self.dataset)
            features = self.backbone(inputs, expert=own if expert is None else expert)
        else:
            features = self.backbone(inputs)
        return self.neck(features) if self.with_neck else features

    def loss(self, inputs: Tensor, data_samples: PoseBatch) -> dict[str, Tensor]:
        names = list(self.heads)
        sources = [names.index(instance["source"]) for instance in data_samples.instances]
        indices = torch.tensor(sources)
        features, losses = self.extract_feat(inputs, indices), dict[str, Tensor]()
        indices = indices.to(inputs.device, non_blocking=True)
        accuracy = inputs.new_zeros((), dtype=torch.float32)
        # As in the official code, every decoder runs on the whole batch, and so does its BatchNorm.
        for index, (name, head) in enumerate(self.heads.items()):
            more = head.out_channels - data_samples.visible.shape[1]
            keypoints = F.pad(data_samples.keypoints, (0, 0, 0, more))
            visible = F.pad(data_samples.visible, (0, more)) * (indices == index)[:, None]
            terms = head.batch_loss(features, keypoints, visible)
            accuracy += terms.pop("acc_pose", 0) * sources.count(index) / len(sources)
            losses |= {f"{key}/{name}": value for key, value in terms.items() if "loss" in key}
        return losses | {"acc_pose": accuracy}

    def predict_batch(self, inputs: Tensor, data_samples: Any) -> Any:
        """A batch from a `MultiDataset` names its own dataset."""
        first = data_samples.instances[0] if isinstance(data_samples, PoseBatch) else {}
        with self._predicting(first.get("source", self.dataset)):
            return super().predict_batch(inputs, data_samples)

    @contextmanager
    def _predicting(self, dataset: str) -> Iterator[None]:
        default, self.dataset = self.dataset, dataset
        try:
            yield
        finally:
            self.dataset = default
