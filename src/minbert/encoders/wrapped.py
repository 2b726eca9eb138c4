"""Any other encoder that transformers knows, run by transformers on padded rows.

Such a model runs only as a whole. So until a range of layers includes the last one, its "states" are still
the tokens, as a [T, 2] matrix of ids and types.
"""

import inspect
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from minbert.encoders.adapter import Adapter
from minbert.encoders.attention import LocalAttention
from minbert.encoders.grouped_attention import like_lengths
from minbert.encoders.layout import Layout, to_device
from minbert.encoders.stack import Encoder
from minbert.encoders.transformers_model import empty_model
from minbert.store.encoder import EncoderShape
from minbert.text.packing import Packed

_ONE_PASS_AT_A_TIME = threading.Lock()  # a branch's hooks must not reach another thread's pass


class _Embeddings(nn.Module):
    """All that lies outside the layers, so that it is frozen together."""

    def __init__(self, words: nn.Module, parts: list[nn.Module]) -> None:
        super().__init__()
        self.words, self.parts = words, nn.ModuleList(parts)

    def forward(self, ids: Tensor, types: Tensor, positions: Tensor) -> Tensor:
        return torch.stack([ids, types], 1)


class _Parts(NamedTuple):
    """The model's modules, grouped as in our own encoders. A tuple, so that no weight gets two names."""

    embeddings: _Embeddings
    layers: nn.ModuleList


class Wrapped(Encoder):
    def __init__(self, shape: EncoderShape, dropout: float = 0.0) -> None:
        super().__init__(nn.Module(), [], dropout)
        self.model = empty_model(shape, dropout)
        self._parts = _parts_of(self.model, shape.layers)
        takes_types = "token_type_ids" in inspect.signature(self.model.forward).parameters
        self._types = shape.token_types if takes_types else 0
        self._padding_id = getattr(self.model.config, "pad_token_id", None) or 0
        self._dtype = torch.float32

    @property
    def embeddings(self) -> nn.Module:  # type: ignore[override]
        return self._parts.embeddings

    @property
    def layers(self) -> nn.ModuleList:  # type: ignore[override]
        return self._parts.layers

    def embed(self, tokens: Packed, layout: Layout, dtype: torch.dtype) -> Tensor:
        self._dtype = dtype  # always its network's, so threads cannot disagree
        return to_device(np.stack([tokens.ids, tokens.types], 1), layout.device)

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
        if self.layers[-1] not in chosen:
            return x
        with _ONE_PASS_AT_A_TIME, _adapted(chosen, adapters):
            if isinstance(layout, Layout):
                states = self._packed_states(x, layout)
            else:  # an export's, whose rows are padded already
                states = self.padded_states(x.reshape(*layout.real.shape, 2), layout.real).flatten(0, 1)
        return states[layout.first_tokens] if cls_only else states

    def _packed_states(self, tokens: Tensor, layout: Layout) -> Tensor:
        device, outputs = layout.device, []
        groups = like_lengths(layout.lengths.tolist()) if device.type == "cpu" else [slice(None)]
        with ExitStack() as modes:
            if self._dtype != torch.float32:
                modes.enter_context(torch.autocast(device.type, self._dtype))
            for places, real in map(layout.padded, groups):
                states = self.padded_states(tokens[to_device(places, device)], to_device(real, device))
                outputs.append(states.flatten(0, 1).index_select(0, to_device(np.flatnonzero(real), device)))
        return torch.cat(outputs)

    def padded_states(self, tokens: Tensor, real: Tensor) -> Tensor:
        """[S, L, 2] and [S, L] to [S, L, H]."""
        ids, types = tokens.unbind(2)
        inputs = {"input_ids": torch.where(real, ids, self._padding_id), "attention_mask": real.long()}
        if self._types > 1:
            inputs["token_type_ids"] = (types * real).clamp(max=self._types - 1)
        return self.model(**inputs)[0]


@contextmanager
def _adapted(layers: list[nn.Module], adapters: Sequence[Adapter]) -> Iterator[None]:
    def add(addition: nn.Module, _: nn.Module, inputs: tuple[Tensor], output: Tensor) -> Tensor:
        return output + addition(*inputs)

    with ExitStack() as hooks:
        for layer, adapter in zip(layers, adapters, strict=False):
            for part, addition in adapter.additions_to(layer):
                hooks.enter_context(part.register_forward_hook(partial(add, addition)))
        yield


def _parts_of(model: Any, count: int) -> _Parts:
    """Where layers share their weights, as ALBERT's do, those count as the last layer's."""
    lists = list(_outermost_lists(model))
    if stacks := [
        modules for modules in lists if len(modules) == count
    ]:  # XLM has one for each kind of block
        layers = [nn.ModuleList(blocks) for blocks in zip(*stacks, strict=True)]
    else:
        layers = [*(nn.ModuleList() for _ in range(count - 1)), nn.ModuleList(lists)]
    inside = {module for layer in layers for module in layer.modules()}
    outside = [module for module in model.modules() if module not in inside and not list(module.children())]
    return _Parts(_Embeddings(model.get_input_embeddings(), outside), nn.ModuleList(layers))


def _outermost_lists(module: nn.Module) -> Iterator[nn.ModuleList]:
    for child in module.children():
        if isinstance(child, nn.ModuleList):
            yield child
        else:
            yield from _outermost_lists(child)
