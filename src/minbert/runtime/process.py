"""Settings of the whole process that make the CPU faster."""

import os
from functools import cache

import torch

from minbert.runtime.allocator import keep_freed_memory
from minbert.runtime.cpus import cpu_quota
from minbert.runtime.hardware import has_native_bf16


def _respect_cpu_quota() -> None:
    # torch counts the host's cores, and threads beyond the quota only wait for each other.
    quota = cpu_quota()
    if quota and quota < torch.get_num_threads() and not os.environ.get("OMP_NUM_THREADS"):
        torch.set_num_threads(quota)


def _keep_few_kernels() -> None:
    # oneDNN keeps its last 1,024 kernels, which are made for each size of a pass, and each can pin a pass's
    # worth of the heap. These are enough for the layers of one pass to share theirs.
    kernels = 64 if has_native_bf16(torch.device("cpu")) else 16
    os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", str(kernels))


@cache
def tune_process() -> None:
    _respect_cpu_quota()
    keep_freed_memory()
    _keep_few_kernels()
