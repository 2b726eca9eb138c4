"""BERT on packed tokens. RoBERTa, XLM-R, DistilBERT and MiniLM differ only in their `EncoderShape`.

States are one [T, H] matrix (layout.py has the letters), so no linear layer sees padding.
"""

import numpy as np
import torch
from torch import Tensor, nn

from minbert.encoder.attention import Attention, fastest_attention
from minbert.encoder.dropout import dropout
from minbert.encoder.layout import Layout, to_device
from minbert.encoder.linear import Linear, feed_forward
from minbert.encoder.norm import LayerNorm
from minbert.inference.spec import EncoderShape
from minbert.text.packing import Packed


class Embeddings(nn.Module):
    def __init__(self, shape: EncoderShape) -> None:
        super().__init__()
        self.first_position = shape.first_position
        self.words = nn.Embedding(shape.vocabulary, shape.hidden)
        self.positions = nn.Embedding(shape.positions, shape.hidden)
        self.types = nn.Embedding(shape.token_types, shape.hidden) if shape.token_types else None
        self.norm = LayerNorm(shape.hidden, shape.norm_eps)

    def forward(self, tokens: Packed, layout: Layout) -> Tensor:
        indices = np.stack([tokens.ids, layout.positions + self.first_position, tokens.types])
        ids, positions, types = to_device(indices, layout.device)
        x = self.words(ids) + self.positions(positions)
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

    def forward(self, x: Tensor, layout: Layout, attention: Attention, rate: float, cls_only: bool) -> Tensor:
        attended = attention(self.qkv(x).unflatten(1, (3, self.heads, -1)), layout, rate)
        if cls_only:  # three quarters of a layer's work comes after this, and rows no longer mix
            x, attended = x[layout.first_tokens], attended[layout.first_tokens]
        x = self.attention_norm.of_sum(x, self.attention_out(attended), rate)
        return self.output_norm.of_sum(x, feed_forward(x, self.up, self.down), rate)


class Bert(nn.Module):
    def __init__(self, shape: EncoderShape, dropout: float = 0.0) -> None:
        super().__init__()
        self.dropout = dropout
        self.attention: Attention | None = None  # None: the fastest for the device
        self.embeddings = Embeddings(shape)
        self.layers = nn.ModuleList(Layer(shape) for _ in range(shape.layers))
        self.pooler = nn.Linear(shape.hidden, shape.hidden) if shape.pooler else None

    @property
    def _rate(self) -> float:
        return self.dropout if self.training else 0.0

    def embed(self, tokens: Packed, layout: Layout, dtype: torch.dtype) -> Tensor:
        return dropout(self.embeddings(tokens, layout).to(dtype), self._rate)

    def run(self, x: Tensor, layout: Layout, layers: slice = slice(None), cls_only: bool = False) -> Tensor:
        """[T, H] through a range of layers, to [T, H], or to [S, H] with `cls_only`."""
        attention = self.attention or fastest_attention(x.device, x.dtype)
        chosen = list(self.layers)[layers]
        for layer in chosen:
            x = layer(x, layout, attention, self._rate, cls_only and layer is chosen[-1])
        return x

    def pool(self, cls_states: Tensor) -> Tensor:
        assert self.pooler is not None
        return torch.tanh(self.pooler(cls_states))
