"""mmpose's COCO metrics, on annotations read as our datasets read them."""

from typing import Any

from mmengine.logging import MessageHub
from mmpose import evaluation as stock
from xtcocotools.coco import COCO

from mmvitpose.datasets.coco_files import read_annotations
from mmvitpose.errors import InputError
from mmvitpose.registry import METRICS


@METRICS.register_module()
class CocoMetric(stock.CocoMetric):
    """Rescoring, OKS NMS and AP. Without `ann_file`, it scores against the dataset's own."""

    def __init__(self, ann_file: str | None = None, **options: Any) -> None:
        super().__init__(**options)
        self.ann_file = ann_file

    @property
    def dataset_meta(self) -> dict[str, Any] | None:
        return self._dataset_meta

    @dataset_meta.setter
    def dataset_meta(self, meta: dict[str, Any]) -> None:
        # The dataset that was built just before this metric has left its file's name here.
        hub = MessageHub.get_current_instance()
        if path := self.ann_file or hub.get_info(f"{meta['dataset_name']}_ann_file"):
            content = read_annotations(path, meta["num_keypoints"])
            if not (content["annotations"] or self.format_only):
                raise InputError(
                    f"{path} has no annotations to score against. To save predictions alone, "
                    "set the evaluator's `format_only=True` and `outfile_prefix`."
                )
            self.coco = COCO(path, ann_data=content)
        stock.CocoMetric.dataset_meta.fset(self, meta)


@METRICS.register_module()
class CocoWholeBodyMetric(CocoMetric, stock.CocoWholeBodyMetric):
    pass
