"""Train each config of configs.json unbroken, and again with SIGKILL at random moments.

Each run is forked from this process, which spares it the imports. Of two processes, one is killed,
and the other must then end by itself.
"""

import gc
import json
import multiprocessing
import os
import random
import signal
import socket
import sys
import time
from pathlib import Path

import mmvitpose.engine
import mmvitpose.inference  # noqa: F401
from mmvitpose.cli import main

KILLS = 2


def train(config, folder, rank, processes, port):
    sys.stdout = open(os.devnull, "w")  # noqa: SIM115
    arguments = ["train", config, "--work-dir", str(folder), "--epochs", "3", "--resume"]
    if processes > 1:
        place = dict(RANK=rank, LOCAL_RANK=rank, WORLD_SIZE=2, LOCAL_WORLD_SIZE=2, MASTER_PORT=port)
        os.environ.update(
            {key: str(value) for key, value in place.items()}, MASTER_ADDR="127.0.0.1"
        )
        arguments += ["--launcher", "pytorch"]
    main([*arguments, "--cfg-options", "default_hooks.checkpoint.minutes=0"])


def start(config, folder, processes):
    """Returns once they train."""
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    forking, since = multiprocessing.get_context("fork"), time.time()
    ranks = [
        forking.Process(target=train, args=(config, folder, rank, processes, port))
        for rank in range(processes)
    ]
    for rank in ranks:
        rank.start()
    saved = folder / Path(config).name
    while ranks[0].is_alive() and not (saved.exists() and saved.stat().st_mtime > since):
        time.sleep(0.005)
    return ranks


def finish(ranks):
    for rank in ranks:
        rank.join(60)
    hanging = [rank for rank in ranks if rank.is_alive()]
    for rank in hanging:
        rank.kill()
    assert not hanging
    return [rank.exitcode for rank in ranks]


gc.freeze()
random.seed(0)
for name, config in json.loads(Path("configs.json").read_text()).items():
    for processes in (1, 2):
        folder, kills = Path(f"{name}_{processes}"), 0
        ranks, began = start(config, folder / "whole", processes), time.time()
        assert not any(finish(ranks))
        seconds = time.time() - began
        for _ in range(KILLS):
            ranks = start(config, folder / "broken", processes)
            time.sleep(random.uniform(0, seconds / 3))
            random.choice(ranks).kill()
            kills += -signal.SIGKILL in finish(ranks)
        assert not any(finish(start(config, folder / "broken", processes)))
        (folder / "kills").write_text(str(kills))
