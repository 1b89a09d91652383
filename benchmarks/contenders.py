"""The command with which each implementation does a workload."""

import json
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import torch
from mmengine.config import Config

from benchmarks.workloads import Workload
from mmvitpose.config import move_data, read_config
from mmvitpose.engine.hardware import cores_per_process
from mmvitpose.engine.precision import DTYPES, Precision
from mmvitpose.inference.export import export_for_transformers

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
FASTEST = Precision.choose("auto", DEVICE).name
_NO_LAYERS = dict(in_channels=17, deconv_out_channels=(), final_layer=None)


@dataclass(frozen=True)
class Job:
    workload: Workload
    model: Any  # ours, whose weights are in `folder / "weights.pth"`
    folder: Path
    data_root: Path
    boxes: Path
    people: int | None
    batch_size: int
    warm_up: int

    @property
    def record(self) -> Path:
        return self.folder / "record.json"


@dataclass(frozen=True)
class Contender:
    precision: str
    # Alternatives, of which the first that runs counts. None at all if it cannot do the job.
    commands: Callable[[Job], list[list[str]]]


def _mim_command(package: str, config: Config, job: Job, options: dict[str, Any]) -> list[str]:
    stage, config, weights = job.workload.stage, config.copy(), str(job.folder / "weights.pth")
    move_data(config, str(job.data_root))
    settings: dict[str, Any] = {
        f"{stage}_dataloader": dict(batch_size=job.batch_size, dataset=dict(indices=job.people)),
        "test_dataloader.dataset.bbox_file": str(job.boxes),
        "custom_hooks": [dict(type="Stopwatch", out=str(job.record), warm_up=job.warm_up)],
        "model.backbone.init_cfg": None,
        "train_cfg.max_epochs": 1,
        "load_from": weights,
        "randomness.seed": 0,
    }
    if job.workload.free_model:
        settings |= {
            "model.backbone": dict(_delete_=True, type="FreeBackbone"),
            "model.head": _NO_LAYERS,
            "optim_wrapper.paramwise_cfg.layer_decay_rate": 1,
            f"{stage}_dataloader.num_workers": 0,
            f"{stage}_dataloader.persistent_workers": False,
        }
    for key, value in [*options.items(), *settings.items()]:
        config.merge_from_dict({key: value})

    path = job.folder / f"config_{len(list(job.folder.glob('config_*')))}.py"
    config.dump(path)
    command = [str(Path(sys.executable).with_name("mim")), stage, package, str(path)]
    command += ["--checkpoint", weights] if stage == "test" else ["--no-validate"]
    return [*command, "--work-dir", str(job.folder / "run")]


def _ours(precision: str, compiled: bool, job: Job) -> list[list[str]]:
    options = dict(
        precision=precision,
        compile=compiled,
        activation_checkpointing=job.workload.recomputed,
        custom_imports=dict(imports=["benchmarks.probes"]),
    )
    return [_mim_command("mmvitpose", read_config(job.workload.config), job, options)]


def _mmpose(tuned: bool, job: Job) -> list[list[str]]:
    base = job.folder / "stock.py"
    base.write_text(f"_base_ = {job.workload.stock_config!r}")
    config = Config.fromfile(base, import_custom_modules=False)
    options: dict[str, Any] = {
        "custom_imports.imports": ["benchmarks.mmpose_peer", "benchmarks.probes"]
    }
    if job.workload.trained:  # a size that mmpose has no config for
        ours, backbone = job.model.cfg.model, job.model.backbone
        arch = dict(embed_dims=backbone.width, feedforward_channels=4 * backbone.width)
        arch.update(num_layers=len(backbone.layers), num_heads=backbone.num_heads)
        config.model.backbone.arch = arch
        config.model.head.in_channels = backbone.width
        config.model.head.decoder.blur_kernel_size = job.model.head.codec.blur_kernel_size
        config.model.data_preprocessor.update(
            mean=ours.data_preprocessor.mean, std=ours.data_preprocessor.std
        )
    if job.workload.is_transpose:
        ours = job.model.cfg.model
        config.model.backbone = dict(ours.backbone, type="MaterialisedTransPose")
        channels = ours.head.deconv_out_channels
        config.model.head.update(in_channels=ours.head.in_channels, deconv_out_channels=channels)
        config.model.head.deconv_kernel_sizes = [4] * len(channels)
        options["custom_imports.imports"] = ["benchmarks.transpose_peer", "benchmarks.probes"]
    if not tuned:
        return [_mim_command("mmpose", config, job, options)]

    options[f"{job.workload.stage}_dataloader.num_workers"] = cores_per_process()
    if DEVICE == "cuda":  # its mixed precision fails on a CPU
        options |= {"test_cfg.fp16": True, "env_cfg.cudnn_benchmark": True}
        options["optim_wrapper"] = dict(type="AmpOptimWrapper", dtype="float16")
    return [_mim_command("mmpose", config, job, options | {"compile": on}) for on in (True, False)]


def _transformers(job: Job) -> list[list[str]]:
    workload = job.workload
    if workload.stage != "test" or workload.free_model or workload.trained or workload.is_transpose:
        return []
    export_for_transformers(job.model, job.folder / "transformers")
    labels = json.loads((job.data_root / "annotations/person_keypoints_val2017.json").read_text())
    paths = {i["id"]: str(job.data_root / "val2017" / i["file_name"]) for i in labels["images"]}
    boxes = json.loads(job.boxes.read_text())[: job.people]
    task = dict(
        model=str(job.folder / "transformers"),
        dtype=str(DTYPES[FASTEST]).removeprefix("torch."),
        people=[(paths[box["image_id"]], box["bbox"]) for box in boxes],
        batch_size=job.batch_size,
        warm_up=job.warm_up,
        out=str(job.record),
    )
    (path := job.folder / "task.json").write_text(json.dumps(task))
    return [[sys.executable, "-m", "benchmarks.transformers_peer", str(path)]]


CONTENDERS = {
    "mmpose": Contender("fp32", partial(_mmpose, False)),
    "mmpose-tuned": Contender("fp16" if DEVICE == "cuda" else "fp32", partial(_mmpose, True)),
    "transformers": Contender(FASTEST, _transformers),
    "ours": Contender(FASTEST, partial(_ours, "auto", False)),
    "ours-compiled": Contender(FASTEST, partial(_ours, "auto", True)),
}
if FASTEST != "fp32":
    CONTENDERS["ours-fp32"] = Contender("fp32", partial(_ours, "fp32", False))
