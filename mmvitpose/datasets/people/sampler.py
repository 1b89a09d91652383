from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from mmvitpose.errors import InputError
from mmvitpose.registry import DATA_SAMPLERS


@DATA_SAMPLERS.register_module()
class IdentitySampler:
    """Batches that hold `images_per_identity` crops of each of their people.

    Each epoch deals a person's crops into such sets, with repeats only if there are too few for
    one. It has as many batches as those sets can fill with different people, always the same
    number. All processes make the same plan, and take their own part of each batch.
    """

    def __init__(self, sampler: Any, batch_size: int, images_per_identity: int = 4) -> None:
        self.sampler = sampler  # for its seed, epoch and rank
        self.set_size = images_per_identity
        self.people_per_process, rest = divmod(batch_size, max(images_per_identity, 1))
        if rest or min(self.people_per_process, images_per_identity) < 2:
            raise InputError(
                f"A batch of {batch_size} must hold {images_per_identity} crops each of two or "
                "more people, and two or more of each. Set `--batch-size` to a multiple of "
                "`train_dataloader.batch_sampler.images_per_identity`."
            )
        crops = defaultdict(list)
        for index, crop in enumerate(sampler.dataset.data_list):
            crops[crop["identity"]].append(index)
        self.crops = list(crops.values())
        self.people = self.people_per_process * sampler.world_size
        if len(self.crops) < self.people:
            raise InputError(
                f"The training data has {len(self.crops)} identities, and the total batch of "
                f"{batch_size * sampler.world_size} needs {self.people}. Lower `--batch-size`."
            )
        self.sets = np.array([max(1, len(own) // self.set_size) for own in self.crops])
        self.length = int(self.sets.sum()) // self.people
        # Nobody is in a batch twice, so a person with very many crops cannot use them all.
        while (usable := int(self.sets.clip(max=self.length).sum()) // self.people) < self.length:
            self.length = usable

    def __len__(self) -> int:
        return self.length

    def __iter__(self) -> Iterator[list[int]]:
        rng, size = np.random.default_rng([self.sampler.seed, self.sampler.epoch]), self.set_size
        shuffled = [
            rng.permutation(own) if len(own) >= size else rng.choice(own, size)
            for own in self.crops
        ]
        turns = np.repeat(np.arange(len(self.sets)), self.sets.clip(max=self.length))
        left = np.bincount(rng.permutation(turns)[: self.length * self.people])
        first = self.sampler.rank * self.people_per_process
        for batches_left in range(self.length, 0, -1):
            # The more sets one has left, the likelier; certain, if each later batch needs one.
            waits = np.where(left > 0, rng.exponential(size=len(left)) / left.clip(min=1), np.inf)
            waits[left == batches_left] = -1
            chosen = rng.permutation(np.sort(waits.argpartition(self.people - 1)[: self.people]))
            left[chosen] -= 1
            yield [
                int(index)
                for person in chosen[first : first + self.people_per_process]
                for index in shuffled[person][left[person] * size :][:size]
            ]
