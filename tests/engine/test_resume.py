import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from filelock import FileLock

from mmvitpose.checkpoints import read_checkpoint
from mmvitpose.engine import work_dir
from tests.support import assert_same_weights, execute, metrics, refusal, run, write_config

EVERY_STEP = ["default_hooks.checkpoint.minutes=0", "default_hooks.checkpoint.max_keep_ckpts=-1"]

# Dies without any clean-up at the n-th file that it puts in place, leaving that file half written.
KILLER = """
import os, pathlib, signal
replace, countdown = pathlib.Path.replace, int(os.environ.get("KILL_AT", 0))
def replace_or_die(self, target):
    global countdown
    countdown -= 1
    if countdown == 0:
        os.truncate(self, self.stat().st_size // 2)
        os.kill(os.getpid(), signal.SIGKILL)
    return replace(self, target)
pathlib.Path.replace = replace_or_die
"""


@pytest.mark.parametrize(
    ("checkpoint", "options"),
    [
        ("iter_3.pth", []),
        ("epoch_1.pth", []),
        ("iter_3.pth", ["train_dataloader.num_workers=2"]),
        ("iter_4.pth", ["optim_wrapper.accumulative_counts=4"]),
        ("epoch_1.pth", ["optim_wrapper.accumulative_counts=4"]),
    ],
)
def test_resuming_ends_at_the_same_weights(tiny, checkpoint, options):
    same_in_both = [option for option in options if "workers" not in option]
    run(
        "train",
        tiny,
        "--epochs 3 --seed 5 --work-dir whole --cfg-options",
        *EVERY_STEP,
        *same_in_both,
    )
    run(
        "train",
        tiny,
        "--epochs 3 --resume",
        f"whole/{checkpoint}",
        "--work-dir rest --cfg-options",
        *EVERY_STEP,
        *options,
    )
    assert_same_weights("whole", "rest")
    assert metrics("whole") == metrics("rest")


def test_mmengines_averaging_hook_resumes_too(tiny, tmp_path):
    config = write_config(
        tmp_path, "custom_hooks = [dict(type='EMAHook', momentum=0.1)]", base=tiny
    )
    run("train", config, "--epochs 2 --work-dir whole")
    run("train", config, "--epochs 2 --work-dir rest --resume whole/epoch_1.pth")
    assert_same_weights("whole", "rest")


def test_another_seed_gives_other_weights(tiny):
    for seed in (1, 2):
        run("train", tiny, "--epochs 1 --no-validate --seed", seed, "--work-dir", seed)
    with pytest.raises(AssertionError):
        assert_same_weights("1", "2")


def test_a_run_killed_while_saving_continues_exactly(tiny, tmp_path):
    Path("killer.py").write_text(KILLER)
    config = write_config(tmp_path, "custom_imports = dict(imports=['killer'])", base=tiny)
    options = ["--epochs", "2", "--cfg-options", EVERY_STEP[0]]
    command = [
        sys.executable,
        "-m",
        "mmvitpose",
        "train",
        config,
        "--work-dir",
        "broken",
        "--resume",
    ]
    # The first pointer; a later checkpoint; and a file of the first validation.
    for count in (2, 5, 7):
        killed = subprocess.run([*command, *options], env=os.environ | {"KILL_AT": str(count)})
        assert killed.returncode == -9
    run("train", tiny, "--work-dir broken --resume", *options)
    run("train", tiny, "--work-dir whole", *options)
    assert_same_weights("whole", "broken")
    assert not list(Path("broken").glob(".*.partial"))


def test_two_processes_train_resume_and_score_as_one_does(tiny, trained):
    two = ["--launcher", "pytorch", "--gpus", 2]
    options = [*two, "--epochs", 2, "--cfg-options", *EVERY_STEP]
    output = execute("mim", "train", "mmvitpose", tiny, "--work-dir whole", *options)
    assert output.count("from 0.0004 at batch 16 to batch 8") == 1
    execute(
        "mim", "train", "mmvitpose", tiny, "--work-dir rest --resume whole/iter_1.pth", *options
    )
    assert_same_weights("whole", "rest")

    config, checkpoint = trained
    execute("mim", "test", "mmvitpose", config, "--checkpoint", checkpoint, "--work-dir two", *two)
    run("test", config, checkpoint, "--work-dir one")
    assert metrics("two") == metrics("one")


def test_a_moved_run_goes_on_for_more_epochs_at_another_batch(tiny, capsys):
    run("train", tiny, "--epochs 1 --work-dir first")
    shutil.move("first", "moved")
    run("train", tiny, "--epochs 3 --batch-size 2 --work-dir moved --resume")
    assert "Changed since the checkpoint: train_cfg.max_epochs (1 to 3)" in capsys.readouterr().out
    content = read_checkpoint("moved").content
    assert content["meta"]["epoch"] == 3
    assert [entry["epoch"] for entry in content["history"]["train"]] == [1, 2, 3]


def test_resume_without_a_checkpoint_still_fine_tunes(trained):
    options = ["--epochs", 1, "--no-validate", "--cfg-options", f"load_from={trained[1]}"]
    run("train", trained[0], "--work-dir plain", *options)
    run("train", trained[0], "--work-dir resumed --resume", *options)
    assert_same_weights("plain", "resumed")


def test_an_earlier_runs_checkpoints_are_never_overwritten(tiny, monkeypatch):
    run("train", tiny, "--epochs 2 --work-dir run")
    before = {path: path.read_bytes() for path in Path("run").iterdir() if path.is_file()}
    for extra in ([], ["--resume", "run/epoch_1.pth"]):
        assert "earlier run's checkpoints" in refusal("train", tiny, "--work-dir run", *extra)
    monkeypatch.setattr(work_dir, "_LOCK_WAIT_SECONDS", 0)
    with FileLock("run/.lock"):
        assert "Another run" in refusal("train", tiny, "--work-dir run --resume")
    assert before == {path: path.read_bytes() for path in before}


def test_a_resumed_runs_saved_config_does_not_resume_by_itself(tiny):
    run("train", tiny, "--epochs 1 --work-dir run --resume")
    assert "earlier run's" in refusal("train", f"run/{tiny.name}", "--work-dir run")


def test_resuming_at_another_input_size_is_refused(tiny):
    run("train", tiny, "--epochs 1 --work-dir run")
    options = "--work-dir run --resume --cfg-options model.backbone.img_size=96,64"
    assert "cannot be resumed" in refusal("train", tiny, options)


def test_a_diverged_run_stops_without_saving(tiny):
    options = ["--cfg-options", "optim_wrapper.optimizer.lr=1e30"]
    assert "diverged" in refusal("train", tiny, "--epochs 1 --work-dir run", *options)
    assert not list(Path("run").glob("*.pth"))
