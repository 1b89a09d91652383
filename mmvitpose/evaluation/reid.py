from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from inspect import signature
from typing import Any

import numpy as np
import torch
from mmengine.device import get_device
from mmengine.evaluator import BaseMetric
from torch import Tensor

from mmvitpose.console import say
from mmvitpose.errors import InputError
from mmvitpose.evaluation.ranking import Labels, cosine_distances, rank
from mmvitpose.evaluation.reranking import reranked_distances
from mmvitpose.registry import METRICS

Crop = dict[str, Any]
_BLOCK = 256  # embeddings: few enough to fit where the earlier ones lay


@METRICS.register_module()
class ReIDMetric(BaseMetric):
    """mAP, and the share of queries with a true match among the first 1, 5 and 10.

    A query's own file is never its match and, with `skip_same_camera`, nor are its person's other
    crops from its camera. `rerank` is True, or `dict(k1=..., k2=..., original_weight=...)`.
    """

    default_prefix = "reid"

    def __init__(
        self,
        skip_same_camera: bool = True,
        rerank: bool | dict[str, Any] = False,
        prefix: str | None = None,
    ) -> None:
        super().__init__(prefix=prefix)
        self.skip_same_camera = skip_same_camera
        self.rerank = rerank if isinstance(rerank, dict) else {} if rerank else None
        signature(reranked_distances).bind_partial(**self.rerank or {})  # a misspelling fails now
        self.matches: list[tuple[Crop, list[Crop]]] = []  # each query's nearest, to draw

    def _view(self, crop: Crop) -> str:
        known = self.skip_same_camera and crop["camera"] is not None
        return crop["camera"] if known else crop["img_path"]

    def check_dataset(self, dataset: Any) -> None:
        """Refuse test data in which no query can be scored."""
        views = defaultdict(set)
        for crop in dataset.data_list:
            if crop.get("is_gallery"):
                views[crop["person"]].add(self._view(crop))
        queries = [crop for crop in dataset.data_list if crop.get("is_query")]
        if any(views[crop["person"]] - {self._view(crop)} for crop in queries):
            return
        cause = "the gallery has no other crop of any query's person. Check the people's names"
        if self.skip_same_camera and any(
            crop["camera"] is not None and views[crop["person"]] for crop in queries
        ):
            cause = (
                "each one's person is in the gallery only under the query's own camera, which does "
                "not count. Set `skip_same_camera=False` in `val_evaluator` and `test_evaluator`"
            )
        raise InputError(
            f"None of the {len(queries):,} queries in {dataset.data_root} has a match: {cause}."
        )

    def process(self, data_batch: Any, data_samples: Sequence[Crop]) -> None:
        self.results.extend(data_samples)

    def compute_metrics(self, results: list[Crop]) -> dict[str, float]:
        on_device = partial(torch.as_tensor, device=get_device())
        queries, gallery = (
            [index for index, crop in enumerate(results) if crop[role]]
            for role in ("is_query", "is_gallery")
        )
        if self.rerank is None:
            asking = on_device(np.stack([results[index]["embedding"] for index in queries]))
            distances = cosine_distances(asking, _take_embeddings(results, gallery))
        else:
            points = torch.cat(_take_embeddings(results, range(len(results))))
            distances = reranked_distances(
                points, on_device(queries), on_device(gallery), **self.rerank
            )

        people, views = (
            on_device(_numbered(list(map(name, results))))
            for name in (lambda crop: crop["person"], self._view)
        )
        asked, known = (Labels(people[own], views[own]) for own in (queries, gallery))
        ranking = rank(distances, asked, known)
        self.matches = [
            (results[query], [results[gallery[place]] for place in nearest if place >= 0])
            for query, nearest in zip(queries, ranking.nearest.tolist(), strict=True)
        ]
        scored = ~ranking.average_precision.isnan()
        if not scored.all():
            say(
                f"Skipped {int((~scored).sum()):,} of {len(queries):,} queries: they have no match."
            )
        first = ranking.first_match[scored]
        shares = {f"rank{count}": float((first < count).double().mean()) for count in (1, 5, 10)}
        return {"mAP": float(ranking.average_precision[scored].mean()), **shares}


def _take_embeddings(results: list[Crop], indices: Sequence[int]) -> list[Tensor]:
    """Move them into blocks, so that a large gallery is never held twice."""
    blocks = []
    for start in range(0, len(indices), _BLOCK):
        block = np.stack([results[i].pop("embedding") for i in indices[start : start + _BLOCK]])
        if not np.isfinite(block).all():
            raise InputError("The embeddings are not finite. The model's weights have diverged.")
        blocks.append(torch.as_tensor(block, device=get_device()))
    return blocks


def _numbered(names: list[Any]) -> list[int]:
    numbers: dict[Any, int] = {}
    return [numbers.setdefault(name, len(numbers)) for name in names]
