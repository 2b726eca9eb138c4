"""ModernBERT on packed tokens (Warner et al. 2024).

Unlike BERT it has no biases, normalizes before each block, turns queries and keys by their position, lets
most layers see only nearby tokens, and gates its feed-forward block.
"""

from functools import partial

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from minbert.encoders.adapter import Adapter
from minbert.encoders.attention import LocalAttention
from minbert.encoders.dropout import add_dropped
from minbert.encoders.layout import Layout, to_device
from minbert.encoders.linear import Linear
from minbert.encoders.norm import LayerNorm
from minbert.encoders.stack import Encoder, empty_table
from minbert.store.encoder import EncoderShape, Rotary


def _norm(shape: EncoderShape) -> LayerNorm:
    return LayerNorm(shape.hidden, shape.norm_eps, bias=False)


def _turns(layout: Layout, theta: float, width: int, dtype: torch.dtype) -> tuple[Tensor, ...]:
    """Cosines and signed sines, [T, 3, 1, D]. Values get an angle of 0, which spares a split and a join."""
    rates = theta ** -(np.arange(0, width, 2) / width)
    rates = np.hstack([-rates, rates]) * np.array([1, 1, 0])[:, None, None]
    angles = layout.positions[:, None, None, None] * to_device(rates.astype(np.float32), layout.device)
    return angles.cos().to(dtype), angles.sin().to(dtype)


class Embeddings(nn.Module):
    def __init__(self, shape: EncoderShape) -> None:
        super().__init__()
        self.words, self.norm = empty_table(shape.vocabulary, shape.hidden), _norm(shape)

    def forward(self, ids: Tensor, types: Tensor, positions: Tensor) -> Tensor:
        return self.norm(self.words(ids))


class Layer(nn.Module):
    def __init__(self, shape: EncoderShape, rotary: Rotary, is_first: bool) -> None:
        super().__init__()
        self.heads, self.rotary = shape.heads, rotary
        self.attention_norm = nn.Identity() if is_first else _norm(shape)  # the embeddings end in one
        self.qkv = Linear(shape.hidden, 3 * shape.hidden, bias=False)
        self.attention_out = Linear(shape.hidden, shape.hidden, bias=False)
        self.feed_forward_norm = _norm(shape)
        self.up = Linear(shape.hidden, 2 * shape.intermediate, bias=False)
        self.down = Linear(shape.intermediate, shape.hidden, bias=False)

    def forward(
        self,
        x: Tensor,
        layout: Layout,
        attention: LocalAttention,
        rate: float,
        cls_only: bool,
        adapter: Adapter,
    ) -> Tensor:
        product = partial(adapter.product, self)
        qkv = product("qkv", self.attention_norm(x)).unflatten(1, (3, self.heads, -1))
        width = qkv.shape[-1]
        cosines, sines = layout.plan(_turns, self.rotary.theta, width, qkv.dtype)
        qkv = torch.addcmul(qkv * cosines, qkv.roll(width // 2, 3), sines)
        attended = attention(qkv, layout, rate, self.rotary.reach)
        if cls_only:
            x, attended = x[layout.first_tokens], attended[layout.first_tokens]
        x = add_dropped(x, product("attention_out", attended), rate)
        inner, gate = product("up", self.feed_forward_norm(x)).chunk(2, -1)
        return add_dropped(x, product("down", F.gelu(inner) * gate), rate)


class ModernBert(Encoder):
    def __init__(self, shape: EncoderShape, dropout: float = 0.0) -> None:
        layers = [Layer(shape, rotary, i == 0) for i, rotary in enumerate(shape.rotary[: shape.layers])]
        super().__init__(Embeddings(shape), layers, dropout, final_norm=_norm(shape))
