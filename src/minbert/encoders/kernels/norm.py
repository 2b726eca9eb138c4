"""Dropout, the residual sum and LayerNorm on norm.c."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable

from minbert.encoders.kernels.library import call, dropout_arguments


class _AddNorm(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, residual: Tensor, x: Tensor, weight: Tensor, bias: Tensor, rate: float, eps: float
    ) -> Tensor:
        assert residual.shape == x.shape and residual.dtype == x.dtype and weight.dtype == torch.float32
        ctx.dropout = dropout_arguments(rate)
        y = torch.empty_like(x)
        kept = (torch.empty_like(x), weight.new_empty(len(x))) if any(ctx.needs_input_grad) else (None, None)
        call("add_norm", *x.shape, *ctx.dropout, float(eps), residual, x, weight, bias, y, *kept)
        ctx.save_for_backward(*kept, weight)
        return y

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        grad, (_, rate) = grad.contiguous(), ctx.dropout
        grad_residual = torch.empty_like(grad)
        grad_x = torch.empty_like(grad) if rate else grad_residual
        sums = torch.zeros(torch.get_num_threads(), 2, grad.shape[1], dtype=torch.float32)
        outputs = grad_residual, grad_x, sums
        call("add_norm_backward", *grad.shape, *ctx.dropout, grad, *ctx.saved_tensors, *outputs)
        return grad_residual, grad_x, sums[:, 0].sum(0), sums[:, 1].sum(0), None, None


def add_norm(residual: Tensor, x: Tensor, rate: float, norm: nn.LayerNorm) -> Tensor:
    return _AddNorm.apply(residual.contiguous(), x.contiguous(), norm.weight, norm.bias, rate, norm.eps)
