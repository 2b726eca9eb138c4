"""Which device and number format to compute in."""

import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import torch

from minbert.errors import MinbertError


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    dtype: torch.dtype

    def __str__(self) -> str:
        precision = "bf16" if self.dtype == torch.bfloat16 else "fp32"
        if self.device.type == "cuda":
            return f"{torch.cuda.get_device_name(self.device)}, {precision}"
        if self.device.type == "cpu":
            return f"{cpu_name()}, {torch.get_num_threads()} thread(s), {precision}"
        return f"{self.device.type}, {precision}"


def cpu_name() -> str:
    return str(torch.cpu.get_capabilities().get("cpu_name") or platform.machine())


def has_native_bf16(device: torch.device) -> bool:
    """Emulated bf16 is several times slower than fp32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device) >= (8, 0)
    features = torch.cpu.get_capabilities()
    return device.type == "cpu" and bool(features.get("avx512_bf16") or features.get("amx_bf16"))


def choose_hardware(device: str = "auto", precision: str = "auto") -> Hardware:
    chosen = _choose_device(device.strip().lower())
    if precision not in ("auto", "fp32", "bf16"):
        raise MinbertError(f'"{precision}" is not a precision. Choose auto, fp32 or bf16.')
    bf16 = precision == "bf16" or (precision == "auto" and has_native_bf16(chosen))
    return Hardware(chosen, torch.bfloat16 if bf16 else torch.float32)


def _choose_device(name: str) -> torch.device:
    gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    present = [*gpus, *["mps"] * torch.backends.mps.is_available(), "cpu"]
    if gpus and name in ("auto", "cuda"):
        name = gpus[int(os.environ.get("LOCAL_RANK", 0)) % len(gpus)]  # torchrun: a GPU a process
    elif name == "auto":
        name = present[0]
    if name not in present:
        raise MinbertError(f'There is no device "{name}" here. Choose auto or one of: {", ".join(present)}.')
    return torch.device(name)


@contextmanager
def memory_explained(fix: str) -> Iterator[None]:
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        # Only CUDA has an exception of its own for this.
        said = any(
            words in str(error) for words in ("out of memory", "can't allocate memory", "not enough memory")
        )
        if not said and not isinstance(error, MemoryError | torch.OutOfMemoryError):
            raise
        raise MinbertError(f"Out of memory. {fix}") from error
