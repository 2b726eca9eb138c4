"""Settings of glibc's allocator. Other systems keep their own."""

import ctypes
import platform
import sys

M_TRIM_THRESHOLD, M_MMAP_MAX, M_ARENA_MAX = -1, -4, -8  # from glibc's malloc.h


def _set(option: int, value: int) -> None:
    # Elsewhere libc_ver reads Python's executable, which the Microsoft Store's Python does not allow.
    if sys.platform == "linux" and platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(option, value)


def keep_freed_memory() -> None:
    """glibc hands large blocks back to the system, so every step would fault its gradients' pages in anew."""
    _set(M_MMAP_MAX, 0)
    _set(M_TRIM_THRESHOLD, 2**31 - 1)


def share_one_heap() -> None:
    """Other threads' heaps come in pieces of 64 MB, which are handed back whatever the settings above."""
    _set(M_ARENA_MAX, 1)
