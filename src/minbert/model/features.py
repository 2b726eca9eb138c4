"""The paper's extra numbers, joined to a head's input. N is sequences or pairs, L their padded length."""

from collections.abc import Callable

import torch
from torch import Tensor


def _token_mean(states: Tensor, real: Tensor) -> Tensor:
    return (states * real[..., None]).sum((1, 2)) / (real.sum(1) * states.shape[2])


def _token_std(states: Tensor, real: Tensor) -> Tensor:
    deviations = (states - _token_mean(states, real)[:, None, None]) * real[..., None]
    return (deviations.square().sum((1, 2)) / (real.sum(1) * states.shape[2] - 1)).sqrt()


# Of final token states [N, L, H] and which of them are real [N, L].
TEXT_FEATURES: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "length": lambda states, real: real.sum(1).to(states.dtype),
    "token_mean": _token_mean,
    "token_max": lambda states, real: states.amax(2).masked_fill(~real, -torch.inf).amax(1),
    "token_std": _token_std,
}

# Of the difference u - v, [N, H].
PAIR_FEATURES: dict[str, Callable[[Tensor], Tensor]] = {
    "diff_norm": lambda difference: torch.linalg.vector_norm(difference, dim=1),
    "diff_mean": lambda difference: difference.mean(1),
    "diff_std": lambda difference: difference.std(1),
    "diff_min": lambda difference: difference.abs().amin(1),
    "diff_max": lambda difference: difference.abs().amax(1),
}
