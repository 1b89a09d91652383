import sys
from collections import defaultdict
from collections.abc import Sequence
from contextlib import redirect_stdout
from typing import Any

import numpy as np
import torch
from mmengine.evaluator import BaseMetric
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from mmvitpose.registry import METRICS
from mmvitpose.structures import Cost

_WARM_UP = 8  # each process's first frames, whose time is left out


def peak_memory() -> int:
    """Bytes on the GPU, or else of this process, without its loader workers."""
    if torch.cuda.is_initialized():
        return torch.cuda.max_memory_allocated()
    import resource  # which Windows lacks

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (
        1 if sys.platform == "darwin" else 1024
    )


@METRICS.register_module()
class DetectionMetric(BaseMetric):
    """COCO's AP over all frames, and what a frame cost on average."""

    default_prefix = "det"
    dataset_meta: Any

    def __init__(self, prefix: str | None = None) -> None:
        super().__init__(prefix=prefix)
        self.per_class: dict[str, dict[str, float | None]] = {}
        self._seen = 0
        self._last = sys.maxsize

    def process(self, data_batch: Any, data_samples: Sequence[dict[str, Any]]) -> None:
        for sample in data_samples:
            if sample["sample_idx"] <= self._last:  # a new validation
                self._seen = 0
                if torch.cuda.is_initialized():
                    torch.cuda.reset_peak_memory_stats()
            self._seen, self._last, found = (
                self._seen + 1,
                sample["sample_idx"],
                sample["detections"],
            )
            self.results.append(
                dict(
                    index=sample["sample_idx"],
                    truths=np.column_stack([sample[key] for key in ("boxes", "ignored", "labels")]),
                    found=np.column_stack([found.boxes, found.scores, found.labels]).astype(
                        np.float32
                    ),
                    cost=found.cost,
                    is_warm=self._seen > _WARM_UP,
                    memory=peak_memory(),
                )
            )

    def compute_metrics(self, results: list[dict[str, Any]]) -> dict[str, float]:
        results = sorted(results, key=lambda frame: frame["index"])  # which decides ties
        truths, found = (_by_class(results, kind) for kind in ("truths", "found"))
        self.per_class = {}
        for label, name in enumerate(self.dataset_meta["classes"]):
            curve = _precisions(truths[label], found[label])
            pair = (None, None) if curve is None else (float(curve[0]), float(curve.mean()))
            self.per_class[name] = dict(zip(("AP50", "AP"), pair, strict=True))
        scored = [list(row.values()) for row in self.per_class.values() if row["AP"] is not None]
        at_half, overall = np.mean(np.array(scored, float), 0) if scored else (0, 0)
        mean = Cost(*np.mean([frame["cost"] for frame in results], 0))
        warm = [frame["cost"].seconds for frame in results if frame["is_warm"]]
        values = dict(
            mAP50=at_half,
            mAP=overall,
            keep_rate=mean.keep_rate,
            image_keep_rate=mean.image_keep_rate,
            latency_ms=1e3 * np.mean(warm or mean.seconds),
            backbone_gmacs=mean.backbone_macs / 1e9,
            gmacs=mean.macs / 1e9,
            cache_mb=mean.cache_bytes / 1e6,
            peak_memory_mb=max(frame["memory"] for frame in results) / 1e6,
        )
        return {name: float(value) for name, value in values.items()}


def _by_class(results: list[dict[str, Any]], kind: str) -> dict[int, list[tuple[int, np.ndarray]]]:
    tables = defaultdict(list)
    for frame in results:
        for label in np.unique(labels := frame[kind][:, 5]):
            tables[int(label)].append((frame["index"], frame[kind][labels == label, :5]))
    return tables


def _as_coco(tables: list[tuple[int, np.ndarray]], fifth: str, images: list[int]) -> COCO:
    rows = ((image, row) for image, table in tables for row in table.tolist())
    labels = [
        dict(id=number, image_id=image, category_id=1, iscrowd=0, area=1)
        | {"bbox": [left, top, right - left, bottom - top], fifth: value}
        for number, (image, (left, top, right, bottom, value)) in enumerate(rows, 1)
    ]
    coco = COCO()
    coco.dataset = dict(
        images=[dict(id=own) for own in images], annotations=labels, categories=[dict(id=1)]
    )
    coco.createIndex()
    return coco


def _precisions(truths: list, found: list) -> np.ndarray | None:
    """One class's AP at each IoU from 0.5 to 0.95, or None if it has no box.

    pycocotools visits every pair of image and class, so it gets only the images that have this one.
    """
    if all(table[:, 4].all() for _, table in truths):
        return None
    images = sorted({image for image, _ in (*truths, *found)})
    with redirect_stdout(None):
        scorer = COCOeval(
            _as_coco(truths, "iscrowd", images), _as_coco(found, "score", images), "bbox"
        )
        scorer.params.areaRng, scorer.params.maxDets = [[0, 2]], [sys.maxsize]
        scorer.evaluate()
        scorer.accumulate()
    return scorer.eval["precision"].reshape(10, -1).mean(1)
