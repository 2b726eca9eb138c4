"""LayerNorm with fp32 parameters, whatever the precision of the states."""

import torch.nn.functional as F
from torch import Tensor, nn

from minbert.encoders.dropout import add_dropped
from minbert.encoders.kernels.library import suits
from minbert.encoders.kernels.norm import add_norm


class LayerNorm(nn.LayerNorm):
    def forward(self, input: Tensor) -> Tensor:
        # Only the CPU kernel takes fp32 parameters with bf16 states.
        dtype = self.weight.dtype if input.is_cpu else input.dtype
        bias = None if self.bias is None else self.bias.to(dtype)
        return F.layer_norm(input, self.normalized_shape, self.weight.to(dtype), bias, self.eps)

    def of_sum(self, residual: Tensor, x: Tensor, rate: float) -> Tensor:
        """The norm of `residual + dropout(x)`."""
        if suits(x, *self.normalized_shape):
            return add_norm(residual, x, rate, self)
        return self(add_dropped(residual, x, rate))
