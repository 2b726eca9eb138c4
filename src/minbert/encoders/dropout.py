"""Dropout that draws one random number a tensor, not one a value.

On a CPU, drawing the numbers costs four times the matrix product before it. So one long mask is drawn
once, and each call takes a stretch of it from a random place. The values within a stretch are
independent, and two calls line up once in four million times.
"""

from functools import lru_cache

import torch
import torch.nn.functional as F
from torch import Tensor

STRETCH = 1 << 22


@lru_cache(maxsize=2)
def _long_mask(rate: float, dtype: torch.dtype) -> Tensor:
    # A fixed seed, so that a resumed run has the same mask. The run's seed picks the places.
    kept = torch.rand(2 * STRETCH, generator=torch.Generator().manual_seed(0)) >= rate
    return kept.to(dtype)


def keep_mask(like: Tensor, rate: float) -> Tensor:
    """Ones and zeros in the shape of `like`. The caller divides by 1 - rate, which bf16 cannot hold."""
    mask, size = _long_mask(rate, like.dtype), like.numel()
    starts = torch.randint(STRETCH, (-(-size // STRETCH),)).tolist()
    stretches = [mask[start : start + min(STRETCH, size - i * STRETCH)] for i, start in enumerate(starts)]
    return (stretches[0] if len(stretches) == 1 else torch.cat(stretches)).view(like.shape)


def dropout(x: Tensor, rate: float) -> Tensor:
    if not rate:
        return x
    return x * keep_mask(x, rate) / (1 - rate) if x.is_cpu else F.dropout(x, rate)


def add_dropped(residual: Tensor, x: Tensor, rate: float) -> Tensor:
    """`residual + dropout(x)` in one pass over memory."""
    if rate and x.is_cpu:
        return torch.addcmul(residual, x, keep_mask(x, rate), value=1 / (1 - rate))
    return residual + dropout(x, rate)
