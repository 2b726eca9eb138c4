"""Settings of the whole process that make the CPU faster."""

import os
from functools import cache

import torch

from minbert.runtime.allocator import keep_freed_memory
from minbert.runtime.cpus import cpu_quota


def _respect_cpu_quota() -> None:
    # torch counts the host's cores, and threads beyond the quota only wait for each other.
    quota = cpu_quota()
    if quota and quota < torch.get_num_threads() and not os.environ.get("OMP_NUM_THREADS"):
        torch.set_num_threads(quota)


@cache
def tune_process() -> None:
    _respect_cpu_quota()
    keep_freed_memory()
