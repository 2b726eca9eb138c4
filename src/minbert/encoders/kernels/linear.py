"""Linear layers and the feed-forward block on linear.c, whose weights and their gradients are fp32."""

from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from minbert.encoders.kernels.library import call

Operands = tuple[Tensor, Tensor | None, Tensor | None]  # weight, bias, and the weight's panels if kept
PANEL = 64  # outputs, as in matrix.h


def pack(weight: Tensor) -> Tensor:
    outputs, inputs = weight.shape
    panels = torch.empty(outputs + -outputs % PANEL, inputs + -inputs % 32, dtype=torch.bfloat16)
    call("pack_weight", outputs, inputs, weight.contiguous(), panels)
    return panels


def _product(x: Tensor, operands: Operands, gelu: bool = False, slopes: Tensor | None = None) -> Tensor:
    weight, bias, panels = operands
    assert x.shape[1:] == weight.shape[1:] and weight.dtype == torch.float32
    y = x.new_empty(len(x), len(weight))
    call("linear", len(x), *weight.shape, x, weight.contiguous(), panels, bias, gelu, slopes, y)
    return y


def _input_gradient(grad: Tensor, weight: Tensor, slopes: Tensor | None = None) -> Tensor:
    grad_x = grad.new_empty(len(grad), weight.shape[1])
    call("input_gradient", len(grad), *weight.shape, grad, weight.contiguous(), slopes, grad_x)
    return grad_x


def _operand_gradients(grad: Tensor, x: Tensor | None, has_bias: bool = True) -> tuple[Tensor | None, ...]:
    if x is None:
        return None, None, None
    grad_weight = torch.empty(grad.shape[1], x.shape[1], dtype=torch.float32)
    grad_bias = grad_weight.new_empty(len(grad_weight)) if has_bias else None
    call("weight_gradient", len(x), *grad_weight.shape, grad, x, grad_weight, grad_bias)
    return grad_weight, grad_bias, None


class _Linear(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, *operands: Any) -> Tensor:
        ctx.save_for_backward(x if any(ctx.needs_input_grad[1:]) else None, operands[0])
        return _product(x, operands)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        (x, weight), grad = ctx.saved_tensors, grad.contiguous()
        grad_x = _input_gradient(grad, weight) if ctx.needs_input_grad[0] else None
        return grad_x, *_operand_gradients(grad, x, has_bias=ctx.needs_input_grad[2])


class _FeedForward(torch.autograd.Function):
    """GELU's slopes are kept in place of its input, so that its backward pass is one multiplication."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, *operands: Any) -> Tensor:
        up, down, needs = operands[:3], operands[3:], ctx.needs_input_grad
        slopes = x.new_empty(len(x), len(up[0])) if any(needs) else None
        hidden = _product(x, up, gelu=True, slopes=slopes)
        inputs = x if any(needs[1:4]) else None, hidden if any(needs[4:]) else None
        ctx.save_for_backward(*inputs, slopes, up[0], down[0])
        return _product(hidden, down)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        (x, hidden, slopes, up, down), grad = ctx.saved_tensors, grad.contiguous()
        grads_down = _operand_gradients(grad, hidden)
        grad = _input_gradient(grad, down, slopes)
        grad_x = _input_gradient(grad, up) if ctx.needs_input_grad[0] else None
        return grad_x, *_operand_gradients(grad, x), *grads_down


def linear(x: Tensor, operands: Operands) -> Tensor:
    return _Linear.apply(x.contiguous(), *operands)


def feed_forward(x: Tensor, up: Operands, down: Operands) -> Tensor:
    if not torch.is_grad_enabled():  # a Function cannot tell, and would write slopes for nothing
        return _product(_product(x.contiguous(), up, gelu=True), down)
    return _FeedForward.apply(x.contiguous(), *up, *down)


def pack_int8(whole: Tensor) -> tuple[Tensor, Tensor]:
    """An int8 weight's panels, and the sum of each of its rows."""
    panels = whole.view(torch.int32).unflatten(0, (-1, PANEL)).transpose(1, 2).contiguous()
    return panels, whole.sum(1, dtype=torch.int32)


def int8_linear(
    x: Tensor,
    evening: Tensor,
    zero: int,
    panels: Tensor,
    totals: Tensor,
    steps: Tensor,
    bias: Tensor,
    gelu: bool,
) -> Tensor:
    assert x.shape[1:] == evening.shape
    y = x.new_empty(len(x), len(steps))
    operands = x.contiguous(), evening, zero, panels, totals, steps, bias
    call("int8_linear", *y.shape, len(evening), *operands, gelu, y)
    return y
