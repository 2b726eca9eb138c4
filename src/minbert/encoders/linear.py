"""A linear layer whose fp32 weight is the truth, and which computes in the precision of its input.

Autocast would round every weight to bf16 on every pass. This keeps the rounded copy until told that
the weight has changed.
"""

from functools import cache
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.autograd.function import once_differentiable

from minbert.encoders.int8 import Int8Product, in_int8
from minbert.encoders.kernels import linear as compiled
from minbert.encoders.kernels.library import suits
from minbert.runtime.hardware import cpu_name

Copies = tuple[Tensor, Tensor | None]  # of weight and bias


def _onednn_product(x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise(x, weight, bias, "none", [], "")


@cache
def _onednn_is_faster() -> bool:
    # torch's fp32 default, MKL, leaves AVX-512 unused on AMD, and is the faster of the two without it.
    # A timing would not always choose the same.
    has_avx512 = torch.backends.cpu.get_cpu_capability() == "AVX512"
    if not (torch.backends.mkldnn.is_available() and has_avx512 and "AMD" in cpu_name()):
        return False
    x = torch.arange(6.0).view(2, 3)
    try:  # the operator is private, so a later torch may drop or change it
        return torch.equal(_onednn_product(x, x, torch.ones(2)), x @ x.T + 1)
    except (AttributeError, RuntimeError, TypeError):
        return False


def product(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`x @ weight.T + bias` by the library that this machine runs fastest."""
    if x.is_cpu and x.dtype == torch.float32 and _onednn_is_faster():
        return _onednn_product(x, weight, bias)
    return F.linear(x, weight, bias)


def _operand_gradients(grad: Tensor, x: Tensor | None, has_bias: bool) -> tuple[Tensor | None, ...]:
    """Of a weight and its bias. `x` is None where they are frozen."""
    if x is None:
        return None, None
    return product(grad.T, x.T), grad.sum(0) if has_bias else None


class _Linear(torch.autograd.Function):
    """Computes with the copies, and hands the gradients to the originals."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None, copies: Copies) -> Tensor:
        ctx.save_for_backward(x if weight.requires_grad else None)
        ctx.weight = copies[0]
        return product(x, *copies)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        (x,) = ctx.saved_tensors
        grad_x = product(grad, ctx.weight.T) if ctx.needs_input_grad[0] else None
        return grad_x, *_operand_gradients(grad, x, has_bias=ctx.needs_input_grad[2]), None


class _FeedForward(torch.autograd.Function):
    """Computes GELU again in the backward pass, since its output is a quarter of what a layer would keep."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, up: Tensor, up_bias: Tensor, down: Tensor, down_bias: Tensor) -> Tensor:
        raised = product(x, up, up_bias)
        ctx.save_for_backward(x if up.requires_grad else None, raised, up, down)
        return product(F.gelu(raised), down, down_bias)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        (x, raised, up, down), needs = ctx.saved_tensors, ctx.needs_input_grad
        grads_down = _operand_gradients(grad, F.gelu(raised) if needs[3] else None, has_bias=needs[4])
        grad = product(grad, down.T)
        torch.ops.aten.gelu_backward(grad, raised, grad_input=grad)
        grad_x = product(grad, up.T) if needs[0] else None
        return grad_x, *_operand_gradients(grad, x, has_bias=needs[2]), *grads_down


class Linear(nn.Linear):
    _copies: Copies | None = None
    _panels: Tensor | None = None
    _int8: Int8Product | None = None
    is_calibrated = False

    def weight_changed(self) -> None:
        self._copies = self._panels = self._int8 = None
        self.is_calibrated = False

    def calibrate(self, sample: Tensor, exact: Tensor) -> None:
        """Prepare int8 for inputs like `sample`, whose outputs are `exact`."""
        bias = None if self.bias is None else self.bias.detach()
        self._int8, self.is_calibrated = in_int8(self.weight.detach(), bias, sample, exact), True

    def int8_for(self, x: Tensor) -> Int8Product | None:
        needs_gradient = torch.is_grad_enabled() and (x.requires_grad or self.weight.requires_grad)
        return None if needs_gradient else self._int8

    def operands(self) -> compiled.Operands:
        """For the compiled kernels. A weight in training is used once, so packing it ahead would not pay."""
        if self.weight.requires_grad and torch.is_grad_enabled():
            return self.weight, self.bias, None
        if self._panels is None:
            self._panels = compiled.pack(self.weight)
        return self.weight, self.bias, self._panels

    def forward(self, input: Tensor) -> Tensor:
        if int8 := self.int8_for(input):
            return int8(input)
        if input.ndim == 2 and suits(input, *self.weight.shape):
            return compiled.linear(input, self.operands())
        if self._copies is None or self._copies[0].dtype != input.dtype:
            bias = None if self.bias is None else self.bias.detach().to(input.dtype)
            self._copies = self.weight.detach().to(input.dtype), bias
        return _Linear.apply(input, self.weight, self.bias, self._copies)


def feed_forward(x: Tensor, up: Linear, down: Linear) -> Tensor:
    if int8 := up.int8_for(x):
        return down(int8(x, gelu=True))
    if suits(x, *up.weight.shape):
        return compiled.feed_forward(x, up.operands(), down.operands())
    if not (torch.is_grad_enabled() and any(part.requires_grad for part in (x, up.weight, down.weight))):
        return down(torch.ops.aten.gelu_(up(x)))
    if x.dtype == torch.float32:  # in bf16 the products are so fast that a second GELU would show
        return _FeedForward.apply(x, up.weight, up.bias, down.weight, down.bias)
    return down(F.gelu(up(x)))
