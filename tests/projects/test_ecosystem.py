import json
from pathlib import Path

import numpy as np
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from mmvitpose.visualization import save_image
from tests.support import ROOT, assert_same_weights, command, lines, metrics, run, write_config


def test_mim_lists_every_config_with_the_papers_figures_marked():
    from mim import get_model_info

    listed = get_model_info("mmvitpose", to_dict=True)
    configs = {path.stem: f"configs/{path.name}" for path in ROOT.glob("configs/*.py")}
    assert {name: own["config"] for name, own in listed.items()} == configs
    assert listed["vitpose_b_coco"]["coco/paper_ap"] == 75.8
    assert all("/paper_" in key for own in listed.values() for key in own if "/" in key)


def test_tensorboard_gets_the_losses_and_metrics(tiny, tmp_path):
    backends = "visualizer = dict(vis_backends=[dict(type='TensorboardVisBackend')])"
    run("train", config := write_config(tmp_path, backends, base=tiny), "--epochs 2 --work-dir run")
    (events,) = Path("run").rglob("events.out.*")
    board = EventAccumulator(str(events)).Reload()
    assert len(board.Scalars("loss")) == 2
    assert board.Scalars("coco/AP")[-1].value == np.float32(metrics("run")["coco/AP"])
    run("test", config, "run", "--work-dir test")
    (events,) = Path("test").rglob("events.out.*")
    assert len(EventAccumulator(str(events)).Reload().Scalars("coco/AP")) == 1


def test_a_sixth_method_trains_resumes_tests_and_predicts_from_its_own_files():
    rng = np.random.default_rng(0)
    for split in ("train", "val"):
        for number in range(16):
            name, colour = (("cat", (200, 60, 60)), ("dog", (60, 60, 200)))[number % 2]
            image = rng.normal(colour, 10, (40, 50, 3)).astype(np.uint8)
            save_image(image, Path("data/pets", split, name, f"{number}.png"))
    config, options = ROOT / "projects/example/classifier_example.py", "--epochs 4 --batch-size 4"
    run("train", config, options, "--work-dir whole")
    run("train", config, options, "--work-dir rest --resume whole/epoch_3.pth")
    assert_same_weights("whole", "rest")
    run("test", config, "whole", "--work-dir test")
    assert metrics("test") == {"class/accuracy": 1}
    command("predict", "whole", "data/pets/val", "--out-dir out --config", config)
    assert [line["class"] for line in lines()] == ["cat"] * 8 + ["dog"] * 8
    assert json.loads(Path("out/model.json").read_text())["task"] == "classification"
