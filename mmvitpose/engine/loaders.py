"""Data loaders from mmengine's config for them."""

from typing import Any

from mmengine.device import get_device
from mmengine.dist import get_dist_info
from mmengine.registry import FUNCTIONS
from torch.utils.data import BatchSampler, DataLoader

from mmvitpose.config.multi_dataset import is_multi
from mmvitpose.console import prints_to_log
from mmvitpose.datasets.seeding import SeededBatches, SeededDataset
from mmvitpose.engine.hardware import default_workers
from mmvitpose.errors import InputError
from mmvitpose.registry import DATA_SAMPLERS, DATASETS
from mmvitpose.signals import shield_worker
from mmvitpose.structures import collate


def training_loader(
    seed: int,
    dataset: Any,
    batch_size: int,
    sampler: dict[str, Any] | None = None,
    batch_sampler: dict[str, Any] | None = None,
    drop_last: bool = False,
    **options: Any,
) -> DataLoader:
    samples = build_dataset(dataset) if isinstance(dataset, dict) else dataset
    order = DATA_SAMPLERS.build(
        sampler or dict(type="DefaultSampler"), default_args=dict(dataset=samples, seed=seed)
    )
    batches = BatchSampler(order, batch_size, drop_last)
    if batch_sampler:
        arguments = dict(sampler=order, batch_size=batch_size)
        batches = DATA_SAMPLERS.build(batch_sampler, default_args=arguments)
    if not len(batches):
        raise InputError(f"{len(samples)} samples do not fill a batch. Lower `--batch-size`.")
    return _loader(SeededDataset(samples), SeededBatches(batches, seed), **options)


def evaluation_loader(
    dataset: dict[str, Any],
    batch_size: int,
    sampler: dict[str, Any] | None = None,
    drop_last: bool = False,
    **options: Any,
) -> DataLoader:
    """Every sample once and in order, whatever `sampler` and `drop_last` say.

    Processes take whole batches in turn, so each batch is the one a single process would run.
    No batch mixes datasets. Of a dataset of videos, each process takes whole ones.
    """
    # In test mode, mmpose's datasets tell the metric their annotation file.
    has_file = "ann_file" in dataset or is_multi(dataset)
    samples = build_dataset({**dataset, "test_mode": True} if has_file else dataset)
    rank, world_size = get_dist_info()
    if hasattr(samples, "videos"):
        own = _share(samples.videos(), rank, world_size)
        return _loader(samples, list(BatchSampler(own, batch_size, drop_last=False)), **options)
    batches = [
        batch
        for span in (samples.spans() if is_multi(dataset) else [range(len(samples))])
        for batch in list(BatchSampler(span, batch_size, drop_last=False))[rank::world_size]
    ]
    return _loader(samples, batches, **options)


def _share(videos: list[list[int]], rank: int, world_size: int) -> list[int]:
    """The longest first, each to the process that has the fewest frames. One may get none."""
    shares: list[list[int]] = [[] for _ in range(world_size)]
    for video in sorted(videos, key=len, reverse=True):
        min(shares, key=len).extend(video)
    return sorted(shares[rank])


def build_dataset(config: dict[str, Any]) -> Any:
    with prints_to_log():
        dataset = DATASETS.build(config)
        dataset.full_init()
    return dataset


def _loader(
    dataset: Any,
    batches: Any,
    num_workers: int | None = None,
    persistent_workers: bool = True,
    collate_fn: dict[str, Any] | None = None,
    **options: Any,
) -> DataLoader:
    if num_workers is None:
        num_workers = min(default_workers(), len(batches))
    options.setdefault("worker_init_fn", shield_worker)
    options.setdefault("pin_memory", get_device() == "cuda")
    return DataLoader(
        dataset,
        batch_sampler=batches,
        num_workers=num_workers,
        persistent_workers=persistent_workers and num_workers > 0,
        collate_fn=FUNCTIONS.get(collate_fn["type"]) if collate_fn else collate,
        **options,
    )
