"""Attention on attention.c."""

from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from minbert.encoders.kernels.library import call, dropout_arguments
from minbert.encoders.layout import Layout


def sequences_of(layout: Layout) -> tuple[Tensor, Tensor]:
    return torch.tensor(layout.starts, dtype=torch.int64), torch.tensor(layout.lengths, dtype=torch.int64)


class _Attention(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, qkv: Tensor, layout: Layout, dropout: float) -> Tensor:
        tokens, _, heads, width = qkv.shape
        assert tokens == layout.lengths.sum()
        sizes = len(layout.lengths), layout.longest, heads, width
        ctx.arguments = *sizes, *layout.plan(sequences_of), *dropout_arguments(dropout)
        ctx.save_for_backward(qkv)
        out = qkv.new_empty(tokens, heads * width)
        call("attention", *ctx.arguments, qkv, out, None)
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None]:
        (qkv,) = ctx.saved_tensors
        grad_qkv = torch.empty_like(qkv)
        call("attention", *ctx.arguments, qkv, grad.contiguous(), grad_qkv)
        return grad_qkv, None, None


def compiled_attention(qkv: Tensor, layout: Layout, dropout: float) -> Tensor:
    return _Attention.apply(qkv.contiguous(), layout, dropout)
