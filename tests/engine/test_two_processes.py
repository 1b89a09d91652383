"""Several datasets, every distiller and every other task, on two processes."""

import json
from pathlib import Path

import pytest

from tests.support import (
    TINY_MODEL,
    assert_same_weights,
    distiller_options,
    execute,
    metrics,
    run,
    write_config,
)

# One launch for all the runs, because starting the processes takes longer than any of them.
SCRIPT = """
import json, sys
from mmvitpose.cli import main
for arguments in json.load(open(sys.argv[1])):
    main(arguments)
"""
DISTILLERS = ["OutputDistiller", "TokenDistiller", "OutputTokenDistiller"]


def test_training_and_resuming(
    tiny, reid, segmenter, detector, trained, token, all_datasets, tmp_path
):
    data = f"data_root = {str(all_datasets)!r}"
    experts = "_base_.model.backbone.expert_width = 8"
    plus = write_config(
        tmp_path, TINY_MODEL, experts, data, base="mmvitpose::vitpose_plus_b_multi.py"
    )
    small = ["model.backbone.img_size=48,32"]
    runs = {
        kind: [tiny, *small, *distiller_options(kind, trained[1], token[1])] for kind in DISTILLERS
    }
    runs |= {"plus": [plus, "train_dataloader.batch_size=8"], "token": [token[0]], "reid": [reid]}
    runs |= {"segmenter": [segmenter, "train_dataloader.batch_size=2"]}
    one_video = [f"{own}_dataloader.dataset.sequences=*fixed" for own in ("val", "test")]
    runs |= {"detector": [detector], "idle": [detector, *one_video]}  # one process gets no video
    commands = [
        [
            *("train", str(config), "--epochs", "2", "--work-dir", f"{name}/{part}", *resume),
            *("--cfg-options", f"experiment_name={name}_{part}", *options),
        ]
        for name, (config, *options) in runs.items()
        for part, resume in (("whole", []), ("rest", ["--resume", f"{name}/whole/epoch_1.pth"]))
    ]
    Path("runs.json").write_text(json.dumps(commands))
    Path("launch.py").write_text(SCRIPT)
    output = execute("torchrun", "--standalone --nproc-per-node 2 launch.py runs.json")
    assert output.count("2 processes") == len(commands)
    for name in runs:
        assert_same_weights(f"{name}/whole", f"{name}/rest")

    run("test", reid, "reid/whole", "--work-dir alone")
    assert metrics("alone") == pytest.approx(metrics("reid/whole"))
    run("test", segmenter, "segmenter/whole", "--work-dir alone")
    assert metrics("alone") == metrics("segmenter/whole")
    for name, options in (("detector", []), ("idle", one_video)):
        run(
            "test",
            detector,
            f"{name}/whole",
            "--work-dir alone --cfg-options precision=fp32",
            *options,
        )
        for key in ("det/mAP50", "det/keep_rate", "det/gmacs"):
            assert metrics("alone")[key] == pytest.approx(metrics(f"{name}/whole")[key], rel=1e-3)
    run("test", plus, "plus/whole", "--dataset mpii --work-dir one")
    assert metrics("one")["mpii/PCK"] == pytest.approx(metrics("plus/whole")["mpii/PCK"])
