"""Fit processes, threads and loader workers to the machine."""

import atexit
import ctypes
import os
import platform
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from mmengine.device import get_device
from mmengine.dist import get_world_size, init_dist

from mmvitpose.errors import InputError

MAX_WORKERS = 12
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_MMAP_MAX = -1, -3, -4  # from glibc's malloc.h


def device_name() -> str:
    if get_device() == "cuda":
        return torch.cuda.get_device_name()
    threads = torch.get_num_threads()
    return f"CPU, {threads} thread{'s' * (threads > 1)}" if get_device() == "cpu" else get_device()


def cores_per_process() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return max(1, (cores or 1) // int(os.environ.get("LOCAL_WORLD_SIZE", 1)))


def default_workers() -> int:
    """A GPU waits for its loaders. On a CPU they would take cores from the model."""
    cores = cores_per_process()
    return min(MAX_WORKERS, cores // 8 if get_device() == "cpu" else cores - 1)


def reuse_freed_memory(sparingly: bool = False) -> None:
    """Have glibc keep freed tensors' pages, as PyTorch's GPU allocator does.

    Otherwise the system maps and zeroes every large tensor anew: a tenth of a step on a CPU.
    `sparingly` is for a process that is not ours: blocks up to 32 MB, and 1 GB at the heap's end.
    """
    if get_device() == "cpu" and platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(*(_M_MMAP_THRESHOLD, 2**25) if sparingly else (_M_MMAP_MAX, 0))
        libc.mallopt(_M_TRIM_THRESHOLD, 2**30 if sparingly else -1)


def join_processes(launcher: str, dist_cfg: dict[str, Any]) -> None:
    """Start torch.distributed: through mmengine on GPUs, and on gloo, which it lacks, on CPUs."""
    if launcher == "pytorch" and "RANK" not in os.environ:
        raise InputError("`--launcher pytorch` needs torchrun, or mim with `--gpus N`.")
    if get_device() == "cuda":
        if (count := int(os.environ.get("LOCAL_WORLD_SIZE", 1))) > torch.cuda.device_count():
            raise InputError(f"{count} processes need {count} GPUs. Lower `--gpus`.")
        init_dist(launcher, **dist_cfg)
        return
    if launcher != "pytorch":
        raise InputError(f"`--launcher {launcher}` needs GPUs. On CPUs, use `--launcher pytorch`.")
    torch.distributed.init_process_group("gloo")
    # gloo's threads free the last exchange's tensors, and abort if Python is shutting down by then.
    # Destroying the group instead could wait for a process that has died.
    atexit.register(time.sleep, 0.5)
    if get_world_size() > 1 and os.environ.get("OMP_NUM_THREADS", "1") == "1":
        torch.set_num_threads(cores_per_process())  # torchrun leaves each process one thread


@contextmanager
def explain_lost_process() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        if get_world_size() == 1 or not re.search("gloo|by peer|NCCL.*remote", str(error)):
            raise
        raise InputError(
            "Another process of this run has stopped, so this one does too."
        ) from error
