import json
import subprocess
import sys
from pathlib import Path

import cv2
import pytest
import torch

from tests.support import BOXES, ROOT, TRAIN_FILE, edit_json, execute, metrics, refusal, run


def test_training_leaves_its_outputs_and_testing_repeats_its_score(trained):
    config, work_dir = trained
    assert Path((work_dir / "last_checkpoint").read_text()) == work_dir / "epoch_10.pth"
    assert len(list(work_dir.glob("epoch_*.pth"))) == 2
    assert len(list(work_dir.glob("best_coco_AP_epoch_*.pth"))) == 1
    for picture in ("curves.png", "predictions.png"):
        assert cv2.imread(str(work_dir / picture)).std() > 10
    # The config that the run saved works as the original does.
    run("test", work_dir / config.name, work_dir / "epoch_10.pth", "--boxes gt --work-dir test")
    assert metrics("test") == metrics(work_dir)
    assert metrics("test")["boxes"] == "gt"


def test_mmposes_test_options(trained, coco, capsys):
    run("test", *trained, "--work-dir test --out out.json --show-dir shown --interval 5")
    assert str(coco / BOXES) in capsys.readouterr().out
    assert json.loads(Path("out.json").read_text())["coco/AP"] == metrics("test")["coco/AP"]
    boxes = sum(box["category_id"] == 1 for box in json.loads((coco / BOXES).read_text()))
    assert len(list(Path("shown").glob("*.jpg"))) == -(-boxes // 5)

    run(
        "test",
        *trained,
        "--work-dir bad --boxes gt --badcase --cfg-options test_dataloader.dataset.indices=2",
    )
    assert list(Path("bad").glob("*/badcase/*.jpg"))


def test_a_users_own_classes_train_through_mim_on_a_quiet_console():
    few = [f"{split}_dataloader.dataset.num_images=6" for split in ("train", "val")]
    config = ROOT / "projects/example/vitpose_example.py"
    output = execute("mim", "train", "mmvitpose", config, "--epochs 1 --amp --cfg-options", *few)
    assert "GatedViT + RefiningHead" in output
    assert len(output.splitlines()) < 30
    assert "Warning" not in output
    (log,) = Path("work_dirs/vitpose_example").glob("*/*.log")
    assert "Config:" in log.read_text()
    assert "UserWarning" in log.read_text()


def test_help_does_not_import_pytorch():
    tool = ROOT / "mmvitpose/.mim/tools/train.py"
    done = subprocess.run(
        [sys.executable, "-X", "importtime", tool, "-h"], capture_output=True, text=True
    )
    assert "--data-root" in done.stdout
    assert "--gpus" not in done.stdout  # mim would pass it
    assert "torch" not in done.stderr


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("optim_wraper.optimizer.lr=1", "`optim_wraper`. Did you mean `optim_wrapper`?"),
        (
            "model.backbone.drop_path=0",
            "`model.backbone.drop_path`. Did you mean `drop_path_rate`?",
        ),
        ("model.head.sigmas=3", "`model.head.sigmas`. Did you mean `sigma`?"),
        ("model.bakbone.depth=3", "`model.bakbone`. Did you mean `backbone`?"),
        ("model.test_cfg.flip=True", "`model.test_cfg.flip`"),
        ("model.head.type=ClassicHaed", "Did you mean `ClassicHead`?"),
        ("model.head.out_channels=16", "Set `model.head.out_channels=17`"),
        (
            "train_dataloader.batchsize=2",
            "`train_dataloader.batchsize`. Did you mean `batch_size`?",
        ),
        ("train_dataloader.dataset.pipeline.5.p=1", "`train_dataloader.dataset.pipeline.5.p`"),
        ("val_dataloader.dataset.annfile=a", "Did you mean `ann_file`?"),
        ("val_evaluator.nms_thresh=1", "Did you mean `nms_thr`?"),
        ("train_cfg.max_epoch=1", "Did you mean `max_epochs`?"),
        ("optim_wrapper.optimizer.lrr=1", "`optim_wrapper.optimizer.lrr`"),
        ("optim_wrapper.clip_grad.max_nrm=1", "`optim_wrapper.clip_grad.max_nrm`"),
        ("optim_wrapper.paramwise_cfg.layer_decay=1", "Did you mean `layer_decay_rate`?"),
        ("param_scheduler.0.start=1", "`param_scheduler.0.start`"),
        ("auto_scale_lr.enabled=True", "Did you mean `enable`?"),
        ("default_hooks.checkpont.interval=1", "`default_hooks.checkpont`"),
        ("default_hooks.checkpoint.intervall=1", "Did you mean `interval`?"),
        ("randomness.sed=1", "`randomness.sed`"),
        ("custom_imports.imports=absent", "Failed to import absent"),
        ("model.backbone.width=64", "Set `model.head.in_channels=64`"),
        ("train_dataloader.dataset.pipeline.5.type=RandomFlip", "Move it before UDPCrop"),
        ("train_dataloader.dataset.pipeline.5.type=GenerateTarget", "PackCrop would drop"),
        ("precision=int8", "auto, fp32, bf16 or fp16"),
    ],
)
def test_a_wrong_key_stops_the_run_before_it_trains(tiny, option, message):
    assert message in refusal("train", tiny, "--work-dir run --cfg-options", option)
    assert not list(Path("run").glob("*.pth"))


def test_missing_and_broken_files_each_get_a_message(tiny, trained, own_coco):
    assert "Did you mean `vitpose_demo.py`?" in refusal("train", "vitpose_dmeo.py")
    assert "`--data-root`" in refusal("train", tiny, "--data-root nowhere")
    assert "absent.pth does not exist" in refusal("test", tiny, "absent.pth")
    assert "authors' MAE ViT-S" in refusal("train", "vitpose_s_coco.py", "--data-root", own_coco)
    assert "of another model" in refusal("test", tiny, trained[1])
    (own_coco / BOXES).unlink()
    assert "`--boxes gt`" in refusal("test", *trained, "--data-root", own_coco)
    (own_coco / "val2017/000003.jpg").unlink()
    assert "1 of the 12 images" in refusal("train", tiny, "--data-root", own_coco)
    (own_coco / TRAIN_FILE).write_text('{"images": [')
    assert "not valid JSON" in refusal("train", tiny, "--data-root", own_coco)


def test_a_photo_that_fails_in_a_loader_worker_gets_the_same_message(tiny, monkeypatch):
    monkeypatch.setattr(cv2, "imdecode", lambda *_: None)
    message = refusal("train", tiny, "--cfg-options train_dataloader.num_workers=1")
    assert message.startswith("Error: Truncated, damaged or not an image")


def test_labels_that_miss_their_boxes_stop_the_run(tiny, own_coco):
    def move_away(coco):
        for label in coco["annotations"]:
            label["keypoints"] = [5000, 5000, 2] * 17

    edit_json(own_coco / TRAIN_FILE, move_away)
    assert "no label inside their crops" in refusal("train", tiny, "--data-root", own_coco)


def test_a_config_in_the_work_folder_is_not_overwritten(tiny):
    before = tiny.read_text()
    run("train", tiny, "--epochs 1 --work-dir", tiny.parent)
    assert tiny.read_text() == before


def test_a_validation_set_needs_no_test_mode(tiny):
    run(
        "train",
        tiny,
        "--epochs 1 --work-dir run --cfg-options val_dataloader.dataset.test_mode=False",
    )
    assert "coco/AP" in metrics("run")


def test_running_out_of_memory_names_the_options_that_help(tiny, monkeypatch):
    def exhaust(*_):
        raise torch.OutOfMemoryError

    monkeypatch.setattr(torch.nn.functional, "scaled_dot_product_attention", exhaust)
    assert "activation_checkpointing" in refusal("train", tiny)
