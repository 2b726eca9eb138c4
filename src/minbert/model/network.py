"""A trunk, a head for each task, and for some tasks a branch: the trunk's top layers with adapters.

One pass through the trunk serves all of a batch's tasks, as far up as each of them shares it.
"""

from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from minbert.config import HeadConfig
from minbert.encoder.adapter import Adapter
from minbert.encoder.families import make_encoder
from minbert.encoder.layout import Layout, to_device
from minbert.encoder.linear import Linear
from minbert.model.heads import Embedding, Head, Reader
from minbert.spec.model import EMBEDDING, ModelSpec, TaskSpec
from minbert.text.packing import Batch, Indices, Packed


class Route(NamedTuple):
    """What is left to do for some tasks: run `layers` on `states`, and apply their heads."""

    tasks: list[str]
    states: Tensor
    layers: slice
    adapters: list[Adapter]
    cls_only: bool


class Midway(NamedTuple):
    """A batch's states after so many layers of the trunk."""

    states: Tensor
    layers: int


class Network(nn.Module):
    def __init__(self, spec: ModelSpec, dtype: torch.dtype, dropout: float = 0.0) -> None:
        """The encoder has no weights until it is loaded with `assign=True`. It computes in `dtype`."""
        super().__init__()
        self.dtype = dtype
        with torch.device("meta"):
            self.encoder = make_encoder(spec.shape, dropout)
        self.head_of = {
            name: Head(task.head, spec.shape.hidden, task.labels.width, dropout)
            for name, task in spec.tasks.items()
        }
        self.branch_of = {name: self._branch(task) for name, task in spec.tasks.items()}
        # Lists, since a ModuleDict refuses tasks with names such as "type" or "training".
        self.heads = nn.ModuleList(self.head_of.values())
        self.branches = nn.ModuleList(map(nn.ModuleList, self.branch_of.values()))
        self.embedding = Embedding(HeadConfig(pooling=spec.vectors.pooling), spec.shape.hidden)

    def reader(self, task: str) -> Reader:
        return self.embedding if task == EMBEDDING else self.head_of[task]

    def _branch(self, task: TaskSpec) -> list[Adapter]:
        if task.branch is None:
            return []
        return [
            Adapter.of(layer, task.branch.rank) for layer in list(self.encoder.layers)[-task.branch.layers :]
        ]

    @property
    def device(self) -> torch.device:
        return next(self.encoder.parameters()).device

    def weights_changed(self, *, frozen_too: bool = False) -> None:
        for module in self.encoder.modules():
            if isinstance(module, Linear) and (frozen_too or module.weight.requires_grad):
                module.weight_changed()

    def routes(
        self, tasks: Collection[str], x: Tensor, run: Callable[[Tensor, slice], Tensor], done: int = 0
    ) -> Iterator[Route]:
        """Take `x`, which has passed `done` layers, up the trunk, stopping at the foot of each branch."""
        branched = sorted((t for t in tasks if self.branch_of.get(t)), key=lambda t: -len(self.branch_of[t]))
        for group in filter(None, [*([t] for t in branched), [t for t in tasks if t not in branched]]):
            if adapters := self.branch_of.get(group[0], []):
                foot = len(self.encoder.layers) - len(adapters)
                x, done = run(x, slice(done, foot)), foot
            cls_only = not any(self.reader(task).needs_tokens for task in group)
            yield Route(group, x, slice(done, None), adapters, cls_only)

    def up_to(self, tokens: Packed, layers: int) -> Midway:
        layout = Layout(tokens.lengths, self.device)
        embedded = self.encoder.embed(tokens, layout, self.dtype)
        return Midway(self.encoder.run(embedded, layout, slice(layers)), layers)

    def forward(self, batch: Batch, midway: Midway | None = None) -> dict[str, Tensor]:
        whole, outputs = Layout(batch.tokens.lengths, self.device), {}
        x, done = midway or (self.encoder.embed(batch.tokens, whole, self.dtype), 0)
        for route in self.routes(batch.sequences, x, lambda x, part: self.encoder.run(x, whole, part), done):
            asked = np.unique(np.concatenate([batch.sequences[task].ravel() for task in route.tasks]))
            states, layout = whole.keep(route.states, asked)
            states = self.encoder.run(states, layout, route.layers, route.cls_only, route.adapters)
            for task in route.tasks:
                sequences = np.searchsorted(asked, batch.sequences[task].ravel())
                outputs[task] = self._read(self.reader(task), states, sequences, layout, route.cls_only)
        return {task: outputs[task] for task in batch.sequences}

    def _read(
        self, head: Reader, states: Tensor, sequences: Indices, layout: Layout, cls_only: bool
    ) -> Tensor:
        if head.needs_tokens:
            places, real = layout.padded(sequences)
        else:
            places = (sequences if cls_only else layout.starts[sequences])[:, None]
            real = places >= 0
        # Not states[places], whose backward pass adds repeated rows in no fixed order.
        own = (
            states.index_select(0, to_device(places.ravel(), self.device)).unflatten(0, places.shape).float()
        )
        pooled = self.encoder.pool(own[:, 0]) if head.config.reads_pooler else None
        return head(own, to_device(real, self.device), pooled)
