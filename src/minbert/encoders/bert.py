"""BERT on packed tokens. RoBERTa, XLM-R, DistilBERT and MiniLM differ only in their shape."""

from functools import partial

import torch.nn.functional as F
from torch import Tensor, nn

from minbert.encoders.adapter import Adapter
from minbert.encoders.attention import LocalAttention
from minbert.encoders.layout import Layout
from minbert.encoders.linear import Linear, feed_forward
from minbert.encoders.norm import LayerNorm
from minbert.encoders.stack import Encoder, empty_table
from minbert.store.encoder import EncoderShape


class Embeddings(nn.Module):
    def __init__(self, shape: EncoderShape) -> None:
        super().__init__()
        self.first_position = shape.first_position
        self.words = empty_table(shape.vocabulary, shape.hidden)
        self.positions = empty_table(shape.positions, shape.hidden)
        self.types = empty_table(shape.token_types, shape.hidden) if shape.token_types else None
        self.norm = LayerNorm(shape.hidden, shape.norm_eps)

    def forward(self, ids: Tensor, types: Tensor, positions: Tensor) -> Tensor:
        x = self.words(ids) + self.positions(positions + self.first_position)
        if self.types is not None:
            x = x + self.types(types.clamp(max=self.types.num_embeddings - 1))  # RoBERTa has one type
        return self.norm(x)


class Layer(nn.Module):
    def __init__(self, shape: EncoderShape) -> None:
        super().__init__()
        self.heads = shape.heads
        self.qkv = Linear(shape.hidden, 3 * shape.hidden)
        self.attention_out = Linear(shape.hidden, shape.hidden)
        self.attention_norm = LayerNorm(shape.hidden, shape.norm_eps)
        self.up = Linear(shape.hidden, shape.intermediate)
        self.down = Linear(shape.intermediate, shape.hidden)
        self.output_norm = LayerNorm(shape.hidden, shape.norm_eps)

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
        attended = attention(product("qkv", x).unflatten(1, (3, self.heads, -1)), layout, rate, None)
        if cls_only:  # three quarters of a layer's work comes after this, and rows no longer mix
            x, attended = x[layout.first_tokens], attended[layout.first_tokens]
        x = self.attention_norm.of_sum(x, product("attention_out", attended), rate)
        fed = product("down", F.gelu(product("up", x))) if adapter else feed_forward(x, self.up, self.down)
        return self.output_norm.of_sum(x, fed, rate)


class Bert(Encoder):
    def __init__(self, shape: EncoderShape, dropout: float = 0.0) -> None:
        layers = [Layer(shape) for _ in range(shape.layers)]
        pooler = nn.Linear(shape.hidden, shape.hidden) if shape.pooler else None
        super().__init__(Embeddings(shape), layers, dropout, pooler=pooler)
