"""Randomness as a function of the run's seed and position, so that a run continues exactly."""

import random
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
import torch
from torch.utils.data import Dataset


def derive_seed(*position: int) -> int:
    return int(np.random.SeedSequence(position).generate_state(1)[0])


def seed_host(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed)
    torch.default_generator.manual_seed(seed)


class SeededBatches:
    """Gives each index of a batch sampler its own seed, and can start in mid-epoch."""

    def __init__(self, batch_sampler: Any, seed: int) -> None:
        self.batch_sampler = batch_sampler
        self.sampler = batch_sampler.sampler
        self.seed = seed
        self.epoch = self.start = 0

    def seek(self, epoch: int, start: int = 0) -> None:
        self.epoch, self.start = epoch, start
        self.sampler.set_epoch(epoch)

    def __len__(self) -> int:
        return len(self.batch_sampler)

    def __iter__(self) -> Iterator[list[tuple[int, int]]]:
        for batch in islice(self.batch_sampler, self.start, None):
            keys, seen = [], Counter[int]()
            for index in batch:  # a sample that is in its batch again is augmented anew
                repeat = [0, seen[index]] if seen[index] else []
                keys.append((index, derive_seed(self.seed, self.epoch, index, *repeat)))
                seen[index] += 1
            yield keys


class SeededDataset(Dataset):
    """Takes the keys of `SeededBatches`, so a sample is the same in whichever worker loads it."""

    def __init__(self, dataset: Any) -> None:
        self.dataset = dataset

    def __len__(self) -> int:
        return len(self.dataset)

    def __getitem__(self, key: int | tuple[int, int]) -> Any:
        if isinstance(key, tuple):
            key, seed = key
            seed_host(seed)
        return self.dataset[key]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or name == "dataset":  # asked for while unpickling
            raise AttributeError(name)
        return getattr(self.dataset, name)
