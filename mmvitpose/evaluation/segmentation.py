from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmengine.evaluator import BaseMetric
from PIL import Image

from mmvitpose.errors import InputError
from mmvitpose.files import atomic_write
from mmvitpose.registry import METRICS
from mmvitpose.structures import IGNORED


@METRICS.register_module()
class SegmentationMetric(BaseMetric):
    """mIoU, pixel accuracy and mean class accuracy, from one confusion matrix over all images.

    `out_dir` gets each prediction as a PNG, in the values that the dataset's labels are stored in.
    """

    default_prefix = "seg"
    dataset_meta: Any

    def __init__(self, out_dir: str | None = None, prefix: str | None = None) -> None:
        super().__init__(prefix=prefix)
        self.out_dir = out_dir
        self.classes: list[str] = []
        self.per_class: dict[str, dict[str, float | None]] = {}

    def check_dataset(self, dataset: Any) -> None:
        if not self.out_dir:
            return
        samples, out_dir = map(dataset.get_data_info, range(len(dataset))), Path(self.out_dir)
        folders, written = {dataset.data_root, *dataset.data_prefix.values()}, set()
        for sample in samples:  # links may lead anywhere
            folders |= {Path(sample[key]).resolve().parent for key in ("img_path", "label_path")}
            written.add((out_dir / sample["name"]).parent)
        own = {Path(folder).resolve() for folder in folders}
        for folder in map(Path.resolve, written):
            if clash := own & {folder, *folder.parents}:
                raise InputError(
                    f"The predictions in {out_dir} could replace or join the dataset's files. "
                    f"Choose an `out_dir` outside {min(clash)}."
                )

    def process(self, data_batch: Any, data_samples: Sequence[dict[str, Any]]) -> None:
        for sample in data_samples:
            self.classes, found = sample["classes"], sample["prediction"]
            pairs = sample["labels"].int().mul_(len(self.classes)).add_(found)
            counts = torch.bincount(pairs.flatten()).cpu().numpy()[: IGNORED * len(self.classes)]
            self.results.append((cells := counts.nonzero()[0], counts[cells]))
            if self.out_dir:
                self._save(found.cpu().numpy(), Path(self.out_dir, f"{sample['name']}.png"))

    def _save(self, found: np.ndarray, path: Path) -> None:
        values = [own[0] for own in self.dataset_meta["label_values"]]
        # Without names, the labels may not reach the model's last classes.
        values += range(values[-1] + 1, values[-1] + 1 + len(self.classes) - len(values))
        stored = np.array(values, np.min_scalar_type(max(values)))[found]
        with atomic_write(path, durable=False) as file:
            Image.fromarray(stored).save(file, "PNG", compress_level=1)

    def compute_metrics(self, results: list[tuple[np.ndarray, np.ndarray]]) -> dict[str, float]:
        confusion = np.zeros((len(self.classes),) * 2, np.int64)  # a row for each true class
        for cells, counts in results:
            confusion.flat[cells] += counts
        right, labelled, predicted = confusion.diagonal(), confusion.sum(1), confusion.sum(0)
        with np.errstate(invalid="ignore"):
            iou, accuracy = right / (labelled + predicted - right), right / labelled
        columns = dict(IoU=iou, accuracy=accuracy, share=labelled / labelled.sum())
        self.per_class = {
            name: {
                key: None if np.isnan(own[index]) else float(own[index])
                for key, own in columns.items()
            }
            for index, name in enumerate(self.classes)
        }
        overall = dict(
            mIoU=np.nanmean(iou), aAcc=right.sum() / labelled.sum(), mAcc=np.nanmean(accuracy)
        )
        return {name: float(value) for name, value in overall.items()}
