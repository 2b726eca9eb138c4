"""Compiles the C kernels once a machine, loads them and calls them."""

import ctypes
import hashlib
import os
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor

from minbert.runtime import atomic
from minbert.runtime.cache import cache_folder

SOURCES = Path(__file__).parent
# -fopenmp links to libgomp by name, and so to the copy that torch has loaded: one pool of threads.
FLAGS = ("-O3", "-shared", "-fPIC", "-fopenmp", "-fvisibility=hidden", "-fno-math-errno", "-mfma")


class Kernels(NamedTuple):
    files: str
    needs: tuple[str, ...]  # features of the CPU
    beaten_with: tuple[str, ...]  # features with which oneDNN is as fast


BF16 = Kernels(
    "*.[ch]", ("avx512_f", "avx512_bw", "avx512_dq", "avx512_vl", "avx512_bf16", "avx512_vnni"), ("amx_bf16",)
)
AVX2 = Kernels("avx2/*.[ch]", ("avx2",), ("avx512_f", "avx_vnni"))


def _worth_trying(kernels: Kernels) -> bool:
    if os.environ.get("MINBERT_KERNELS") == "0" or sys.platform != "linux":
        return False
    has = torch.cpu.get_capabilities()
    return all(map(has.get, kernels.needs)) and not any(map(has.get, kernels.beaten_with))


def _compiled(kernels: Kernels) -> Path:
    files = sorted(SOURCES.glob(kernels.files))
    flags = [*FLAGS, *(f"-m{feature.replace('_', '')}" for feature in kernels.needs)]
    key = hashlib.sha256(b"".join([*map(Path.read_bytes, files), *map(str.encode, flags)])).hexdigest()
    folder, name = cache_folder(), f"kernels-{key[:16]}"
    # Loading a file that was cut kills the process, so a file's name says what its content must be.
    for path in folder.glob(f"{name}-*.so"):
        if path.stem == f"{name}-{_checksum(path.read_bytes())}":
            return path
        path.unlink(missing_ok=True)
    with tempfile.TemporaryDirectory(prefix="minbert-") as scratch:
        built, units = Path(scratch, "kernels.so"), [file for file in files if file.suffix == ".c"]
        subprocess.run(["cc", *flags, *units, "-o", built, "-lm"], check=True, capture_output=True)
        code = built.read_bytes()
    path = folder / f"{name}-{_checksum(code)}.so"
    with atomic.drafting(path) as draft:
        draft.write_bytes(code)
    return path


def _checksum(code: bytes) -> str:
    return hashlib.sha256(code).hexdigest()[:16]


@cache
def load(kernels: Kernels = BF16) -> ctypes.CDLL | None:
    try:
        return ctypes.CDLL(str(_compiled(kernels))) if _worth_trying(kernels) else None
    except (OSError, subprocess.CalledProcessError):
        return None


def could_not_compile() -> bool:
    return any(_worth_trying(kernels) and load(kernels) is None for kernels in (BF16, AVX2))


def suits(x: Tensor, *widths: int) -> bool:
    """Whether the kernels can take these states. They work on 16 columns at a time."""
    fits = x.is_cpu and x.dtype == torch.bfloat16 and all(width % 16 == 0 for width in widths)
    return fits and load(BF16) is not None


def _to_c(value: Tensor | int | float | None) -> object:
    if isinstance(value, Tensor):
        assert value.is_cpu and value.is_contiguous()
        return ctypes.c_void_p(value.data_ptr())
    if value is None:
        return None
    return ctypes.c_long(value) if isinstance(value, int) else ctypes.c_double(value)


def call(name: str, *arguments: Tensor | int | float | None, kernels: Kernels = BF16) -> None:
    """Run a kernel on torch's number of threads. An int is passed as a long, a float as a double."""
    kernel = getattr(load(kernels), name)
    kernel.restype = ctypes.c_bool
    if kernel(torch.get_num_threads(), *map(_to_c, arguments)):
        raise MemoryError(f"out of memory in the {name} kernel")


def dropout_arguments(rate: float) -> tuple[int, float]:
    """A seed from torch's generator, so that seeding torch repeats the masks, and the rate."""
    return int(torch.randint(2**63 - 1, ())) if rate else 0, float(rate)
