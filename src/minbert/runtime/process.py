"""Settings of the whole process that make the CPU faster."""

import ctypes
import os
import platform
import sys
from functools import cache

import torch

from minbert.runtime.cpus import cpu_quota

M_TRIM_THRESHOLD, M_MMAP_MAX = -1, -4  # from glibc's malloc.h


def _respect_cpu_quota() -> None:
    # torch counts the host's cores, and threads beyond the quota only wait for each other.
    quota = cpu_quota()
    if quota and quota < torch.get_num_threads() and not os.environ.get("OMP_NUM_THREADS"):
        torch.set_num_threads(quota)


def _keep_freed_memory() -> None:
    # glibc hands large blocks back to the system, so every step would fault its gradients' pages in anew.
    # Elsewhere libc_ver reads Python's executable, which the Microsoft Store's Python does not allow.
    if sys.platform == "linux" and platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(M_MMAP_MAX, 0)
        mallopt(M_TRIM_THRESHOLD, 2**31 - 1)


@cache
def tune_process() -> None:
    _respect_cpu_quota()
    _keep_freed_memory()
