import pickle
from collections.abc import Sequence
from typing import Any

from mmengine.dist import all_gather_object, broadcast_object_list, is_main_process
from mmengine.evaluator import Evaluator

from mmvitpose.console import prints_to_log
from mmvitpose.registry import EVALUATORS


@EVALUATORS.register_module()
class OrderedEvaluator(Evaluator):
    """Gives each metric the results in the dataset's order, however many processes made them.

    Processes take whole batches in turn. Results travel over the process group, so nodes need no
    shared folder.
    """

    def __init__(self, metrics: Any) -> None:
        super().__init__(metrics)
        self._batches: list[list[bytes]] = [[] for _ in self.metrics]

    def process(self, data_samples: Sequence[Any], data_batch: Any = None) -> None:
        for metric, batches in zip(self.metrics, self._batches, strict=True):
            if hasattr(metric, "takes_whole") and metric.takes_whole(data_samples):
                metric.process_whole(data_samples)
            else:
                Evaluator([metric]).process(data_samples, data_batch)
            # Kept as one block. Many tiny arrays would lodge between the freed batches and keep
            # the allocator from reusing them, which costs a crop's memory for every sample.
            batches.append(pickle.dumps(metric.results))
            metric.results = []

    def evaluate(self, size: int) -> dict[str, Any]:
        values: dict[str, Any] = {}
        for metric, batches in zip(self.metrics, self._batches, strict=True):
            gathered = all_gather_object(batches)
            if is_main_process():
                results = []
                while any(gathered):  # each block is freed as it is read
                    for own in filter(None, gathered):
                        results += pickle.loads(own.pop(0))
                with prints_to_log():
                    computed = metric.compute_metrics(results)
                prefix = f"{metric.prefix}/" if metric.prefix else ""
                values.update({prefix + name: value for name, value in computed.items()})
            batches.clear()
        shared = [values]
        broadcast_object_list(shared)
        return shared[0]


def show_dataset(evaluator: Evaluator, dataset: Any) -> None:
    """Let each metric refuse the dataset, or take its labels."""
    for metric in evaluator.metrics:
        if hasattr(metric, "check_dataset"):
            metric.check_dataset(dataset)
