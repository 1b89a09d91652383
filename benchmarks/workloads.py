"""The rows of the table. Another method adds its own here."""

from dataclasses import dataclass
from typing import Literal

_FOLDER = "mmpose::body_2d_keypoint/topdown_heatmap/coco"
STOCK = _FOLDER + "/td-hm_ViTPose-{}_8xb64-210e_coco-256x192.py"
# mmpose has no TransPose. This config has its optimiser and codec, and is given its model.
STOCK_CNN = _FOLDER + "/td-hm_hrnet-w32_udp-8xb64-210e_coco-256x192.py"


@dataclass(frozen=True)
class Workload:
    stage: Literal["train", "test"]
    config: str  # ours
    stock_config: str  # mmpose's for the same model
    free_model: bool = False  # time everything but the model, on one core
    recomputed: bool | str = False  # our `activation_checkpointing`
    trained: bool = False  # with the weights of `--checkpoint`, on all boxes, for the AP

    @property
    def is_transpose(self) -> bool:
        return self.stock_config == STOCK_CNN


_B = "vitpose_b_coco.py", STOCK.format("base")
_S = "vitpose_s_coco.py", STOCK.format("small")
_S_SIMPLE = "vitpose_s_simple_coco.py", STOCK.format("small-simple")
_R_A3 = "transpose_r_a3_coco.py", STOCK_CNN
_H_S = "transpose_h_s_coco.py", STOCK_CNN

WORKLOADS = {
    "test-b": Workload("test", *_B),
    "train-b": Workload("train", *_B),
    "test-s": Workload("test", *_S),
    "train-s": Workload("train", *_S),
    "test-s-simple": Workload("test", *_S_SIMPLE),
    "train-s-simple": Workload("train", *_S_SIMPLE),
    "test-no-model": Workload("test", *_B, free_model=True),
    "train-no-model": Workload("train", *_B, free_model=True),
    "train-b-low-memory": Workload("train", *_B, recomputed=True),
    "test-t-trained": Workload("test", "vitpose_t_coco.py", STOCK.format("base"), trained=True),
    "test-r-a3": Workload("test", *_R_A3),
    "train-r-a3": Workload("train", *_R_A3),
    "train-r-a3-low-memory": Workload("train", *_R_A3, recomputed="backbone.stem"),
    "test-h-s": Workload("test", *_H_S),
    "train-h-s": Workload("train", *_H_S),
}
