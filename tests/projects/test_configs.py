"""Every config builds as it stands and, made small, takes a training step."""

import pytest

from mmvitpose.checkpoints import read_checkpoint
from mmvitpose.config import read_config
from mmvitpose.config.multi_dataset import is_multi
from tests.support import ROOT, parameters, run

CONFIGS = sorted([*ROOT.glob("configs/*.py"), *ROOT.glob("projects/*/*/*.py")])
UNTRAINED = ("vitpose_b_ochuman", "vitpose_demo", "reid_demo")  # each is run by another test
SMALL_VIT = dict(img_size=(64, 32), width=16, depth=6, num_heads=2)


def test_parameter_counts():
    assert parameters("vitpose_plus_s_multi.py") == 46_306_646 - 384  # the unused position slot
    for path in ROOT.glob("projects/vitpose/attention/*.py"):  # windows add none
        assert parameters(path) == parameters(path.with_name("vitpose_b_stride8_coco.py"))


def made_small(config, trained, token):
    model, backbone = config.model, config.model.backbone
    options = {"load_from": None, "model.backbone.init_cfg": None, "precision": "fp32"}
    if model.type == "MaskVD":
        options |= {"model.neck.out_channels": 8, "model.rcnn.box_width": 8}
        options |= {"model.rcnn.per_level": (9, 9), "optim_wrapper.accumulative_counts": 1}
        options |= {"model.reuse.prune_blocks": [3]}
        options |= {"model.canvas.size": (64, 32), "model.canvas.stretch": None}
        if backbone.type == "DetectionViT":
            options |= {f"model.backbone.{key}": value for key, value in SMALL_VIT.items()}
    elif backbone.type == "ResNet":
        options |= {"model.backbone.depth": 18, "model.head.in_channels": 512}
    elif model.type == "ReID":
        options |= {f"model.backbone.{key}": value for key, value in SMALL_VIT.items()}
        options["train_dataloader.batch_size"] = 20
        options |= {"model.pose.checkpoint": trained[1]} if model.pose else {}
        return [f"{key}={value}" for key, value in options.items()]
    elif model.type == "Segmenter":
        options |= {f"model.backbone.{key}": value for key, value in SMALL_VIT.items()}
        options["train_dataloader.dataset.pipeline.2.scale"] = (96, 64)
    elif backbone.type == "TransPose":
        options |= {"model.backbone.img_size": (64, 48), "model.backbone.depth": 1}
    elif model.type == "KnowledgeTokenLearner":
        teacher = read_config(trained[0]).model
        sizes = dict(teacher.backbone, patch_size=16, patch_padding=2, layer_scale=False)
        options = {"model.checkpoint": trained[1]}
        options |= {f"model.backbone.{key}": value for key, value in sizes.items()}
        options |= {f"model.head.{key}": value for key, value in teacher.head.items()}
    else:
        options |= {"model.backbone.width": 48, "model.backbone.depth": 2}
        options |= {"model.backbone.num_heads": 2}
        options |= {"model.head.in_channels": 48} if "head" in model else {"model.decoder.depth": 1}
    if model.get("head", {}).get("type") == "ClassicHead" and model.type != "KnowledgeTokenLearner":
        count = len(model.head.get("deconv_out_channels", (256, 256)))
        options["model.head.deconv_out_channels"] = [8] * count
    if "expert_width" in backbone:
        options["model.backbone.expert_width"] = 12
    if distiller := model.get("distiller"):
        options["model.backbone.img_size"] = (96, 64)
        if "teacher" in distiller:
            options["model.distiller.teacher.config"] = None
            options["model.distiller.teacher.checkpoint"] = trained[1]
        if "token" in distiller:
            options["model.distiller.token"] = token[1]
    dataset = config.train_dataloader.dataset
    parts = (
        [f".datasets.{name}" for name, part in dataset.datasets.items() if part]
        if is_multi(dataset)
        else [""]
    )
    options |= {f"train_dataloader.dataset{part}.indices": 2 for part in parts}
    if dataset.type in ("FiguresDataset", "FigurePartsDataset"):
        options |= {"train_dataloader.dataset.num_images": 3}
    if dataset.type == "FigureVideosDataset":
        options |= {"train_dataloader.dataset.num_videos": 1}
    return [f"{key}={value}" for key, value in options.items()]


@pytest.mark.parametrize(
    "path", [path for path in CONFIGS if path.stem not in UNTRAINED], ids=lambda path: path.stem
)
def test_it_builds_and_takes_a_step(path, all_datasets, trained, token, tmp_path):
    assert parameters(path) > 10**5
    (tmp_path / "data").symlink_to(all_datasets)
    options = made_small(read_config(path), trained, token)
    run("train", path, "--epochs 1 --no-validate --work-dir run --cfg-options", *options)
    content = read_checkpoint("run").content
    assert content["history"]["train"][0]["loss"] > 0
    states = content["optimizer"]["state"].values()
    assert any(state.get("exp_avg", state.get("momentum_buffer")).any() for state in states)
