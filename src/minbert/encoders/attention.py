"""Attention, the only part of the encoder that knows about sequences.

Every version takes packed [T, 3, A, D] queries, keys and values, and gives packed [T, H].
`padded_attention` is the plain one that the others are tested against.
"""

from collections.abc import Callable
from functools import cache
from typing import Protocol

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from minbert.encoders.grouped_attention import equal_lengths, grouped_attention
from minbert.encoders.kernels import avx2
from minbert.encoders.kernels.attention import compiled_attention
from minbert.encoders.kernels.library import suits
from minbert.encoders.layout import Layout, to_device
from minbert.runtime.seeding import borrowed_generators

Attention = Callable[[Tensor, Layout, float], Tensor]


class LocalAttention(Protocol):
    """`reach` is how far a token sees. `bias` [A, L, L] is added to the scores of every sequence."""

    def __call__(
        self, qkv: Tensor, layout: Layout, dropout: float, reach: int | None, /, bias: Tensor | None = None
    ) -> Tensor: ...


def _padding(layout: Layout) -> tuple[Tensor, ...]:
    tokens, real = layout.padded(slice(None))
    return tuple(to_device(array, layout.device) for array in (tokens, real, np.flatnonzero(real)))


def padded_attention(
    qkv: Tensor, layout: Layout, dropout: float, reach: int | None = None, bias: Tensor | None = None
) -> Tensor:
    tokens, real, real_places = layout.plan(_padding)
    q, k, v = qkv[tokens].permute(2, 0, 3, 1, 4)  # each [S, A, L, D]
    seen = real[:, None, None]
    if reach is not None:  # padding sees all, since a query that sees nothing gives NaN
        places = torch.arange(real.shape[1], device=real.device)
        seen = seen & (((places[:, None] - places).abs() <= reach) | ~seen.mT)
    mask = seen if bias is None else torch.where(seen, bias, -torch.inf)
    out = F.scaled_dot_product_attention(q, k, v, attn_mask=mask, dropout_p=dropout)
    return out.transpose(1, 2).flatten(2).flatten(0, 1)[real_places]


def _short_and_long(layout: Layout, reach: int) -> list[Layout]:
    first_long = int(np.argmax(layout.lengths > reach + 1))  # batches are sorted by length
    return [Layout(part, layout.device) for part in np.split(layout.lengths, [first_long]) if len(part)]


def local_attention(
    whole: Attention,
    qkv: Tensor,
    layout: Layout,
    dropout: float,
    reach: int | None,
    bias: Tensor | None = None,
) -> Tensor:
    """Each token sees `reach` tokens on each side. In most sequences that is all, and `whole` does those."""
    if reach is not None and whole is cpu_attention and not (qkv.requires_grad or dropout):
        return equal_lengths(qkv, layout, reach, bias)
    if bias is not None:  # the compiled kernel and FlashAttention take none
        if whole is cpu_attention and reach is None:
            return grouped_attention(qkv, layout, dropout, bias)
        return padded_attention(qkv, layout, dropout, reach, bias)
    if reach is None or layout.longest <= reach + 1:
        return whole(qkv, layout, dropout)
    *short, long = layout.plan(_short_and_long, reach)
    head, tail = qkv.tensor_split([len(qkv) - int(long.lengths.sum())])
    return torch.cat(
        [*(whole(head, part, dropout) for part in short), padded_attention(tail, long, dropout, reach)]
    )


def _boundaries(layout: Layout) -> Tensor:
    return to_device(np.append(layout.starts, layout.lengths.sum()).astype(np.int32), layout.device)


def variable_length_attention(qkv: Tensor, layout: Layout, dropout: float) -> Tensor:
    """torch's FlashAttention on packed tokens, for CUDA in bf16.

    This is the operator under `torch.nn.attention.varlen.varlen_attn`, which does not offer dropout.
    """
    bounds, longest = layout.plan(_boundaries), layout.longest
    out = torch.ops.aten._flash_attention_forward(
        *qkv.unbind(1), bounds, bounds, longest, longest, dropout, False, False
    )
    return out[0].flatten(1)


@cache
@torch.inference_mode(False)
@torch.enable_grad()
def flash_works(device: torch.device, width: int) -> bool:
    """Found by trying, since it depends on much.

    Windows' builds of torch have the operator without its kernel. It refuses cards before Ampere, and head
    sizes that 8 does not divide. And it is private, so a later torch may drop or change it.
    """
    layout = Layout(np.array([3, 5]), device)
    qkv = torch.arange(8.0 * 3 * 2 * width).square().sin().view(8, 3, 2, width)
    qkv = qkv.to(device, torch.bfloat16).requires_grad_()
    try:
        with borrowed_generators(device):
            variable_length_attention(qkv, layout, 0.1).sum().backward()
        found = variable_length_attention(qkv, layout, 0.0)
        return torch.allclose(found, padded_attention(qkv, layout, 0.0), atol=0.05)
    except (AttributeError, RuntimeError, TypeError):
        return False


def cuda_attention(qkv: Tensor, layout: Layout, dropout: float) -> Tensor:
    attention = variable_length_attention if flash_works(qkv.device, qkv.shape[-1]) else padded_attention
    return attention(qkv, layout, dropout)


def cpu_attention(qkv: Tensor, layout: Layout, dropout: float) -> Tensor:
    if not (qkv.requires_grad or dropout) and avx2.suits(qkv):
        return avx2.attention(qkv, layout)
    attention = compiled_attention if suits(qkv, qkv.shape[-1]) else grouped_attention
    return attention(qkv, layout, dropout)


def fastest_attention(device: torch.device, dtype: torch.dtype) -> Attention:
    if device.type == "cpu":
        return cpu_attention
    if device.type == "cuda" and dtype == torch.bfloat16:
        return cuda_attention
    return padded_attention
