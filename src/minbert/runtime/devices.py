"""Whether a GPU really works.

torch counts NVIDIA's cards without starting them, so an old driver or an old card shows only on first use.
A virtual Mac offers an MPS device that cannot allocate.
"""

import warnings
from functools import cache

import torch
import torch.nn.functional as F
from torch import Tensor


def present_gpus() -> list[str]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about the driver, which `fault_of` reports
        cards = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    return [*cards, "mps"] if torch.backends.mps.is_available() else cards


@cache
def fault_of(device: str, dtype: torch.dtype) -> str | None:
    """Why a small step fails there, or None if it gives what the CPU gives."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # an old card gets a page of them before its error
            found = small_step(device, dtype)
    except Exception as error:  # torch raises RuntimeError, TypeError, AssertionError and classes of its own
        return str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
    expected = small_step("cpu", torch.float32)
    is_right = (found - expected).norm() < 0.1 * expected.norm()  # loose enough for bf16, and false for NaN
    return None if is_right else "a small test gave wrong numbers"


@torch.inference_mode(False)
@torch.enable_grad()
def small_step(device: str, dtype: torch.dtype) -> Tensor:
    """A gradient through the kinds of operation that an encoder has. It draws no random number."""
    weight = torch.arange(256.0, device="cpu").square().sin().view(16, 16).to(device).requires_grad_()
    x = F.embedding(torch.arange(8, device=device), weight).to(dtype)
    heads = F.layer_norm(x, [16]).view(1, 2, 4, 16)
    attended = F.scaled_dot_product_attention(heads, heads, heads)
    F.gelu(F.linear(attended, weight.to(dtype))).float().mean().backward()
    assert weight.grad is not None
    return weight.grad.cpu()
