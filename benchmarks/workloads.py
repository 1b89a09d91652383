"""The rows of the table. Another method adds its own here."""

from dataclasses import dataclass
from typing import Literal

STOCK = "mmpose::body_2d_keypoint/topdown_heatmap/coco/td-hm_ViTPose-{}_8xb64-210e_coco-256x192.py"


@dataclass(frozen=True)
class Workload:
    stage: Literal["train", "test"]
    config: str  # ours
    stock_config: str  # mmpose's for the same model
    free_model: bool = False  # time everything but the model, on one core
    low_memory: bool = False  # we use activation checkpointing
    trained: bool = False  # with the weights of `--checkpoint`, on all boxes, for the AP


_B = "vitpose_b_coco.py", STOCK.format("base")
_S = "vitpose_s_coco.py", STOCK.format("small")
_S_SIMPLE = "vitpose_s_simple_coco.py", STOCK.format("small-simple")

WORKLOADS = {
    "test-b": Workload("test", *_B),
    "train-b": Workload("train", *_B),
    "test-s": Workload("test", *_S),
    "train-s": Workload("train", *_S),
    "test-s-simple": Workload("test", *_S_SIMPLE),
    "train-s-simple": Workload("train", *_S_SIMPLE),
    "test-no-model": Workload("test", *_B, free_model=True),
    "train-no-model": Workload("train", *_B, free_model=True),
    "train-b-low-memory": Workload("train", *_B, low_memory=True),
    "test-t-trained": Workload("test", "vitpose_t_coco.py", STOCK.format("base"), trained=True),
}
