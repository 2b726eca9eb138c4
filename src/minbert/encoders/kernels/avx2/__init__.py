"""The frozen pass on a CPU with AVX2 alone: int8 linear layers, and the attention between them.

int8.c says what lanes and panels are.
"""

import torch
from torch import Tensor

from minbert.encoders.kernels import library
from minbert.encoders.kernels.attention import sequences_of
from minbert.encoders.layout import Layout

PANEL, STRETCH = 16, 32


def suits(x: Tensor, outputs: int = PANEL) -> bool:
    fits = x.is_cpu and x.dtype == torch.float32 and outputs % PANEL == 0 and x.shape[-1] % STRETCH == 0
    return fits and library.load(library.AVX2) is not None


def attention(qkv: Tensor, layout: Layout) -> Tensor:
    """With no gradient and no dropout."""
    tokens, _, heads, width = qkv.shape
    assert tokens == layout.lengths.sum()
    sizes, out = (len(layout.lengths), layout.longest, heads, width), qkv.new_empty(tokens, heads * width)
    library.call("attention", *sizes, *layout.plan(sequences_of), qkv.contiguous(), out, kernels=library.AVX2)
    return out


def lane_norms(weight: Tensor) -> Tensor:
    """For each output, the largest norm of the weights that one lane adds up."""
    padded = torch.nn.functional.pad(weight.float(), (0, -weight.shape[1] % STRETCH))
    squares = padded.square().view(len(weight), -1, STRETCH // 4, 4).sum(2)
    return (squares[..., 0::2] + squares[..., 1::2]).amax((1, 2)).sqrt()


def pack(whole: Tensor, zero: int) -> tuple[Tensor, float]:
    """An int8 weight's panels, and the largest norm that the inputs of a lane may have."""
    quads = whole.view(len(whole) // PANEL, PANEL, -1, STRETCH // 4, 4).permute(0, 2, 3, 1, 4)
    totals = quads.sum(2, keepdim=True, dtype=torch.int32)
    starts = (-zero * (totals[..., 0::2] + totals[..., 1::2])).to(torch.int16).contiguous()
    rounding = 2.1  # of 16 inputs, by a half each, adds 2 to their norm at most
    most_norm = (2**15 - 1) / max(float(lane_norms(whole).max()), 1.0) - rounding
    return torch.cat([starts.view(torch.int8), quads], 2).contiguous(), most_norm


def int8_linear(
    x: Tensor,
    evening: Tensor,
    zero: int,
    panels: Tensor,
    most_norm: float,
    steps: Tensor,
    bias: Tensor,
    gelu: bool,
) -> Tensor:
    assert x.shape[1:] == evening.shape
    y = x.new_empty(len(x), len(steps))
    operands = x.contiguous(), evening, zero, panels, most_norm, steps, bias
    library.call("int8_linear", *y.shape, len(evening), *operands, gelu, y, kernels=library.AVX2)
    return y
