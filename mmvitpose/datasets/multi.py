from bisect import bisect_right
from collections.abc import Sequence
from typing import Any

from torch.utils.data import ConcatDataset

from mmvitpose.config.multi_dataset import members
from mmvitpose.errors import InputError
from mmvitpose.registry import DATASETS
from mmvitpose.structures import PoseBatch


@DATASETS.register_module()
class MultiDataset(ConcatDataset):
    """Named datasets, one after another, each with its own keypoints and flip pairs.

    `pipeline` serves those that have none, and a dataset that is None is left out. `metainfo` is
    the first one's, with each one's under `datasets`.
    """

    def __init__(
        self,
        datasets: dict[str, dict[str, Any] | None],
        pipeline: Sequence[Any] = (),
        test_mode: bool = False,
    ) -> None:
        configs = members(dict(datasets=datasets, pipeline=pipeline, test_mode=test_mode))
        if not configs:
            raise InputError("A MultiDataset needs at least one entry in `datasets`.")
        self.named = {name: DATASETS.build(config) for name, config in configs.items()}
        self.names = list(self.named)
        super().__init__(self.named.values())

    def full_init(self) -> None:
        """Each dataset has read its files already."""

    @property
    def metainfo(self) -> dict[str, Any]:
        each = {name: dataset.metainfo for name, dataset in self.named.items()}
        return each[self.names[0]] | {"datasets": each}

    def spans(self) -> list[range]:
        """The indices of each dataset."""
        return list(map(range, [0, *self.cumulative_sizes], self.cumulative_sizes))

    def __getitem__(self, index: int) -> dict[str, Any]:
        sample = super().__getitem__(index)
        if isinstance(labels := sample.get("data_samples"), PoseBatch):
            source = self.names[bisect_right(self.cumulative_sizes, index % len(self))]
            labels.instances[0]["source"] = source
        elif labels is not None:
            raise InputError("A MultiDataset's pipelines must end with PackCrop.")
        return sample
