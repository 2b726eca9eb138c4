"""What every family of encoder is: embeddings and a stack of layers, of which a range can be run."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from minbert.encoders.adapter import NO_ADAPTER, Adapter
from minbert.encoders.attention import Attention, LocalAttention, fastest_attention, local_attention
from minbert.encoders.dropout import dropout
from minbert.encoders.int8 import SAMPLE
from minbert.encoders.layout import Layout, to_device
from minbert.encoders.linear import Linear
from minbert.text.packing import Packed
from minbert.text.tokenizer import Texts, Tokenizer


class Encoder(nn.Module):
    """States are one [T, H] matrix (layout.py has the letters), so no linear layer sees padding."""

    _int8_sample: Packed | None = None

    def __init__(
        self,
        embeddings: nn.Module,
        layers: Iterable[nn.Module],
        dropout: float,
        *,
        final_norm: nn.Module | None = None,
        pooler: nn.Module | None = None,
    ) -> None:
        super().__init__()
        self.dropout = dropout
        self.attention: Attention | None = None  # None: the fastest for the device
        self.embeddings, self.layers = embeddings, nn.ModuleList(layers)
        self.final_norm, self.pooler = final_norm, pooler

    @property
    def _rate(self) -> float:
        return self.dropout if self.training else 0.0

    def learn_vocabulary(self, tokenizer: Tokenizer, sequences: Iterable[Texts]) -> None:
        """Before the embeddings are trained on these. Most encoders' is fixed."""

    def use_int8(self, tokenizer: Tokenizer) -> None:
        """From now on, a linear layer computes in int8 whenever no gradient passes through it."""
        sequences = tokenizer.encode([(text,) for text in SAMPLE])
        self._int8_sample = Packed.of(sorted(sequences, key=lambda tokens: len(tokens.ids)))
        self._calibrate(self._int8_sample)

    @torch.no_grad()
    def _calibrate(self, sample: Packed) -> None:
        """If a weight has changed that this pass may use in int8."""
        linears = [module for module in self.layers.modules() if isinstance(module, Linear)]
        if all(part.is_calibrated or (self.training and part.weight.requires_grad) for part in linears):
            return
        layout, was_training = Layout(sample.lengths, torch.device("cpu")), self.training
        with ExitStack() as undo:
            undo.callback(self.train, was_training)
            for part in linears:
                part.weight_changed()
                undo.enter_context(part.register_forward_hook(lambda part, x, y: part.calibrate(*x, y)))
            self.eval().run(self._embedded(sample, layout), layout)

    def _embedded(self, tokens: Packed, layout: Layout) -> Tensor:
        ids, types = to_device(np.stack([tokens.ids, tokens.types]), layout.device)
        return self.embeddings(ids, types, layout.positions)

    def embed(self, tokens: Packed, layout: Layout, dtype: torch.dtype) -> Tensor:
        """Every pass starts here."""
        if self._int8_sample is not None:
            self._calibrate(self._int8_sample)
        return dropout(self._embedded(tokens, layout).to(dtype), self._rate)

    def run(
        self,
        x: Tensor,
        layout: Layout,
        layers: slice = slice(None),
        cls_only: bool = False,
        adapters: Sequence[Adapter] = (),
    ) -> Tensor:
        """[T, H] through a range of layers, to [T, H], or to [S, H] with `cls_only`."""
        attention = partial(local_attention, self.attention or fastest_attention(x.device, x.dtype))
        return self.run_with(attention, x, layout, layers, cls_only, adapters)

    def run_with(
        self,
        attention: LocalAttention,
        x: Tensor,
        layout: Layout,
        layers: slice,
        cls_only: bool = False,
        adapters: Sequence[Adapter] = (),
    ) -> Tensor:
        chosen = list(self.layers)[layers]
        for layer, adapter in zip(chosen, adapters or [NO_ADAPTER] * len(chosen), strict=True):
            x = layer(x, layout, attention, self._rate, cls_only and layer is chosen[-1], adapter)
        return self.final_norm(x) if self.final_norm is not None and self.layers[-1] in chosen else x

    def pool(self, cls_states: Tensor) -> Tensor:
        assert self.pooler is not None
        return torch.tanh(self.pooler(cls_states))


def empty_table(rows: int, width: int) -> nn.Embedding:
    """Drawing random values on the meta device would import torch's compiler, which takes seconds."""
    return nn.Embedding.from_pretrained(torch.empty(rows, width), freeze=False)
