"""torch's random numbers, borrowed and given back, so that a caller's own sequence goes on undisturbed."""

from contextlib import AbstractContextManager

import torch


def borrowed_generators(device: torch.device) -> AbstractContextManager[None]:
    if device.type == "cpu":
        return torch.random.fork_rng(devices=[])
    return torch.random.fork_rng(devices=[device], device_type=device.type)


def seed_generators(seed: int, device: torch.device) -> None:
    """Only the borrowed ones: `torch.manual_seed` would reseed every GPU."""
    torch.default_generator.manual_seed(seed)
    if device.type == "cuda":
        with torch.cuda.device(device):
            torch.cuda.manual_seed(seed)
    elif device.type == "mps":
        torch.mps.manual_seed(seed)
