"""Which device and number format to compute in."""

import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache

import torch

from minbert.errors import MinbertError
from minbert.runtime.console import warn
from minbert.runtime.devices import fault_of, present_gpus


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    dtype: torch.dtype
    int8: bool = False  # for the products that need no gradient

    def __str__(self) -> str:
        precision = "bf16" if self.dtype == torch.bfloat16 else "fp32"
        if self.device.type == "cuda":
            return f"{torch.cuda.get_device_name(self.device)}, {precision}"
        if self.device.type == "cpu":
            return f"{cpu_name()}, {torch.get_num_threads()} thread(s), {precision}{' and int8' * self.int8}"
        return f"{self.device.type}, {precision}"


def cpu_name() -> str:
    return str(torch.cpu.get_capabilities().get("cpu_name") or platform.machine())


def has_native_bf16(device: torch.device) -> bool:
    """Emulated bf16 is several times slower than fp32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device) >= (8, 0)
    features = torch.cpu.get_capabilities()
    return device.type == "cpu" and bool(features.get("avx512_bf16") or features.get("amx_bf16"))


def int8_is_faster(device: torch.device) -> bool:
    """AMX multiplies bf16 so fast that rounding to int8 would take up the gain."""
    features = torch.cpu.get_capabilities()
    return device.type == "cpu" and bool(features.get("avx2")) and not features.get("amx_bf16")


def choose_hardware(device: str = "auto", precision: str = "auto") -> Hardware:
    """ "auto" is the fastest floats. "int8" is those too, and int8 where that is faster still."""
    name = _choose_device(device.strip().lower())
    if precision not in ("auto", "fp32", "bf16", "int8"):
        raise MinbertError(f'"{precision}" is not a precision. Choose auto, fp32, bf16 or int8.')
    chosen = torch.device(name)
    bf16 = precision == "bf16" or (precision != "fp32" and has_native_bf16(chosen))
    if bf16 and name != "cpu" and (fault := fault_of(name, torch.bfloat16)):
        _warn_once(f"{name} cannot compute in bf16 ({fault}), so it uses fp32.")
        bf16 = False
    int8 = precision == "int8" and int8_is_faster(chosen)
    return Hardware(chosen, torch.bfloat16 if bf16 else torch.float32, int8)


def _choose_device(name: str) -> str:
    if name == "cpu":
        return name
    gpus = present_gpus()
    cards = [gpu for gpu in gpus if gpu != "mps"]
    if cards and name in ("auto", "cuda") and "LOCAL_RANK" in os.environ:
        # torchrun: a GPU a process. None may fall back alone, since the others would wait for it.
        name = cards[int(os.environ["LOCAL_RANK"]) % len(cards)]
    elif cards and name == "cuda":
        name = cards[0]
    if name == "auto":
        return _first_that_works(gpus)
    if name not in gpus:
        present = ", ".join([*gpus, "cpu"])
        raise MinbertError(f'There is no device "{name}" here. Choose auto or one of: {present}.')
    if fault := fault_of(name, torch.float32):
        raise MinbertError(f"{name} does not work ({fault}). {_repair(name)}, or use --device cpu.")
    return name


def _first_that_works(gpus: list[str]) -> str:
    chosen = next((gpu for gpu in gpus if not fault_of(gpu, torch.float32)), "cpu")
    if gpus and chosen != (first := gpus[0]):
        _warn_once(
            f"{first} does not work ({fault_of(first, torch.float32)}), so minbert uses {chosen}. "
            f"{_repair(first)}, or skip this test with --device {chosen}."
        )
    return chosen


def _repair(gpu: str) -> str:
    return "Update macOS" if gpu == "mps" else "Update its driver, or install a torch that is built for it"


@cache
def _warn_once(message: str) -> None:
    """One command chooses its hardware several times."""
    warn(message)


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
