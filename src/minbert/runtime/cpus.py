"""How much of the machine this process may use."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

# For cgroup v2 and v1: the controller, which is also its folder's name, and the files of quota and period.
_QUOTA_FILES = {"": ["cpu.max"], "cpu": ["cpu.cfs_quota_us", "cpu.cfs_period_us"]}


def cpu_limit() -> int | None:
    """How many threads can run at once, if a quota or the CPU affinity allows fewer than the machine has."""
    every = os.cpu_count() or 1
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else every
    limit = min(allowed, cpu_quota() or every)
    return limit if limit < every else None


def cpu_quota(
    cgroup: Path = Path("/sys/fs/cgroup"), memberships: Path = Path("/proc/self/cgroup")
) -> int | None:
    """How many cores' worth of time this process may use, if a container or a service limits it."""
    quotas = []
    for controller, names in _QUOTA_FILES.items():
        for group in _groups(memberships, controller):
            files = [cgroup / controller / group / name for name in names]
            with suppress(OSError, ValueError):  # no limit reads "max" in v2 and -1 in v1
                quota, period = (int(word) for file in files for word in file.read_text().split())
                if quota > 0 and period > 0:
                    quotas.append(math.ceil(quota / period))
    return min(quotas, default=None)


def _groups(memberships: Path, controller: str) -> Iterator[PurePosixPath]:
    """The root, this process's control group and all between them. The quota of each applies."""
    yield PurePosixPath()
    with suppress(OSError, ValueError):
        for line in memberships.read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if controller in controllers.split(","):
                group = PurePosixPath(path.lstrip("/"))
                yield from (group, *group.parents)
