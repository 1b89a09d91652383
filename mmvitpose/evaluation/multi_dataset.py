from typing import Any

from mmengine.evaluator import Evaluator
from mmengine.logging import MessageHub

from mmvitpose.evaluation.evaluator import OrderedEvaluator


class MultiDatasetEvaluator(Evaluator):
    """Scores each part of a `MultiDataset` with its own metrics."""

    def __init__(self, dataset: Any, metrics: dict[str, Any]) -> None:
        super().__init__([])
        self.named = {}
        for name, part in dataset.named.items():
            self.named[name] = OrderedEvaluator(metrics[name])
            # Metrics look for their file under mmpose's name for the dataset, which two may share.
            key = f"{part.metainfo['dataset_name']}_ann_file"
            MessageHub.get_current_instance().update_info(key, part.ann_file)
            self.named[name].dataset_meta = part.metainfo

    def process(self, data_samples: Any, data_batch: Any = None) -> None:
        source = data_batch["data_samples"].instances[0]["source"]
        self.named[source].process(data_samples, data_batch)

    def evaluate(self, size: int) -> dict[str, Any]:
        results = [evaluator.evaluate(size) for evaluator in self.named.values()]
        return {key: value for result in results for key, value in result.items()}
