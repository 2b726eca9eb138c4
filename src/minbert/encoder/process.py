"""Settings of the whole process that make the CPU faster."""

import ctypes
import math
import os
import platform
from contextlib import suppress
from functools import cache
from pathlib import Path

import torch

M_TRIM_THRESHOLD, M_MMAP_MAX = -1, -4  # from glibc's malloc.h


def cpu_quota(cgroup: Path = Path("/sys/fs/cgroup")) -> int | None:
    """How many cores' worth of time a container may use, if it is limited."""
    for names in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):  # cgroup v2, v1
        with suppress(OSError, ValueError):  # no limit reads "max" in v2 and -1 in v1
            quota, period = (int(word) for name in names for word in (cgroup / name).read_text().split())
            if quota > 0 and period > 0:
                return math.ceil(quota / period)
    return None


def _respect_cpu_quota() -> None:
    # torch counts the host's cores, and threads beyond the quota only wait for each other.
    quota = cpu_quota()
    if quota and quota < torch.get_num_threads() and not os.environ.get("OMP_NUM_THREADS"):
        torch.set_num_threads(quota)


def _keep_freed_memory() -> None:
    # glibc hands large blocks back to the system, so every step would fault its gradients' pages in anew.
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(M_MMAP_MAX, 0)
        mallopt(M_TRIM_THRESHOLD, 2**31 - 1)


@cache
def tune_process() -> None:
    _respect_cpu_quota()
    _keep_freed_memory()
