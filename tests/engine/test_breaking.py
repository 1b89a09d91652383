"""Every method's training, stopped, killed, starved of disk or memory, and diverging."""

import errno
import json
import os
import resource
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import pytest
import torch
from mmengine.hooks import Hook

from mmvitpose.checkpoints import read_checkpoint
from mmvitpose.checkpoints.sources import locate
from mmvitpose.registry import HOOKS
from tests.support import BIN, ROOT, assert_same_weights, refusal, run

METHODS = ["tiny", "transpose", "reid", "segmenter", "detector"]


@pytest.fixture(params=METHODS)
def config(request):
    return request.getfixturevalue(request.param)


@HOOKS.register_module()
class Mishap(Hook):
    """Does `action(runner)` before the second step of the second epoch, or in its validation."""

    action = None

    def __init__(self, stage="train"):
        self.stage = stage

    def _before_iter(self, runner, batch_idx, data_batch=None, mode="train"):
        if (mode, runner.epoch, batch_idx) in [
            ("train", 1, 1),
            ("val", 2, 0),
        ] and mode == self.stage:
            Mishap.action(runner)


def with_mishap(config, monkeypatch, action, stage="train"):
    monkeypatch.setattr(Mishap, "action", action)
    hook = f"custom_hooks=[dict(type='Mishap', stage={stage!r})]"
    (path := config.with_name(f"broken_{config.name}")).write_text(f"{config.read_text()}\n{hook}")
    return path


@pytest.mark.parametrize(("number", "stage"), [(signal.SIGINT, "train"), (signal.SIGTERM, "val")])
def test_a_signal_saves_the_step_and_resuming_is_exact(config, number, stage, monkeypatch, capsys):
    options = (
        "--epochs 3 --cfg-options default_hooks.checkpoint.interval=9 train_cfg.val_interval=2"
    )
    broken = with_mishap(config, monkeypatch, lambda _: signal.raise_signal(number), stage)
    default = signal.signal(signal.SIGINT, signal.default_int_handler)  # a test worker ignores it
    with pytest.raises(SystemExit) as stop:
        run("train", broken, "--work-dir broken", options)
    signal.signal(signal.SIGINT, default)
    assert stop.value.code == 128 + number
    meta = read_checkpoint("broken").content["meta"]
    assert meta["iter"] == meta["epoch_length"] + (2 if stage == "train" else meta["epoch_length"])
    assert "--resume" in capsys.readouterr().err
    if stage == "train":
        run("train", config, "--work-dir broken --resume", options)
        run("train", config, "--work-dir whole", options)
        assert_same_weights("whole", "broken")


def fill_the_disk(runner):
    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, resource.RLIM_INFINITY))


def poison(runner):
    next(runner.model.backbone.parameters()).data.fill_(torch.nan)


def exhaust_memory(runner):
    torch.empty(2**48)


@pytest.mark.parametrize("mishap", [fill_the_disk, poison, exhaust_memory, "read-only"])
def test_a_mishap_is_named_and_the_last_checkpoint_stays(config, mishap, monkeypatch):
    def refuse(path, mode="r", *args, opening=Path.open, **options):
        if "w" in mode:
            raise OSError(errno.EROFS, "Read-only file system", str(path))
        return opening(path, mode, *args, **options)

    messages = {fill_the_disk: "Cannot write", poison: "diverged", exhaust_memory: "--batch-size"}
    action = mishap if callable(mishap) else lambda _: monkeypatch.setattr(Path, "open", refuse)
    broken = with_mishap(config, monkeypatch, action)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    try:
        message = refusal("train", broken, "--epochs 3 --no-validate --work-dir run")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert messages.get(mishap, "Read-only") in message
    assert (
        [path.name for path in Path("run").glob("*.pth*")]
        == [locate("run").name]
        == ["epoch_1.pth"]
    )
    assert all(own.isfinite().all() for own in read_checkpoint("run").weights.values())


def test_kills_at_random_moments_change_nothing(tiny, transpose, reid, segmenter, detector):
    configs = dict(
        zip(METHODS, map(str, (tiny, transpose, reid, segmenter, detector)), strict=True)
    )
    Path("configs.json").write_text(json.dumps(configs))
    subprocess.run([sys.executable, ROOT / "tests/engine/killer.py"], check=True, timeout=500)
    for name in METHODS:
        for processes in (1, 2):
            folder = Path(f"{name}_{processes}")
            assert_same_weights(folder / "whole", folder / "broken")
            assert int((folder / "kills").read_text()) > 0


def terminate_each(mim):
    for process in reversed(psutil.Process(mim).children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            process.terminate()
        time.sleep(0.2)


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.parametrize(
    ("stop", "options"),
    [
        (lambda mim: os.killpg(mim, signal.SIGINT), []),
        (lambda mim: os.kill(mim, signal.SIGTERM), []),
        (terminate_each, []),
        (lambda mim: os.killpg(mim, signal.SIGINT), ["--launcher", "pytorch", "--gpus", "2"]),
    ],
    ids=["ctrl-c", "sigterm", "scheduler", "ctrl-c-on-two"],
)
def test_stopping_mim_saves_and_leaves_no_process(tiny, stop, options):
    settings = ["default_hooks.checkpoint.interval=999", "train_dataloader.num_workers=1"]
    arguments = [
        *options,
        "--epochs",
        "999",
        "--no-validate",
        "--work-dir",
        "run",
        "--cfg-options",
        *settings,
    ]
    with open("log", "w") as log:
        mim = subprocess.Popen(
            [BIN / "mim", "train", "mmvitpose", tiny, *arguments],
            stdout=log,
            stderr=log,
            start_new_session=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
    wait_until(lambda: any("epoch 2" in own.read_text() for own in Path("run").glob("*/*.log")))
    family = psutil.Process(mim.pid).children(recursive=True)
    stop(mim.pid)
    mim.wait(60)

    def has_ended(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    try:
        wait_until(lambda: all(map(has_ended, family)), 30)
    finally:
        for process in family:
            has_ended(process) or process.kill()
    assert "Saved at step" in Path("log").read_text()
    assert np.isfinite(read_checkpoint("run").content["history"]["train"][-1]["loss"])
