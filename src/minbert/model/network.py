"""A trunk, a head for each task, and for some tasks a branch: the trunk's top layers with adapters.

One pass through the trunk serves all of a batch's tasks, as far up as each of them shares it.
"""

from collections.abc import Callable, Collection, Iterator, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from minbert.config import HeadConfig
from minbert.encoders.adapter import Adapter
from minbert.encoders.families import make_encoder
from minbert.encoders.layout import Layout, to_device
from minbert.encoders.linear import Linear
from minbert.model.heads import Embedding, Features, Head, Reader, Tagger
from minbert.model.layer_pools import LayerPools, pooled
from minbert.model.layers_head import LayersHead
from minbert.store.model import EMBEDDING, FEATURES, ModelSpec, TaskSpec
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


Start = Callable[[Packed], Midway]  # stands in for the lower layers


class Network(nn.Module):
    def __init__(self, spec: ModelSpec, dtype: torch.dtype, dropout: float = 0.0) -> None:
        """The encoder has no weights until it is loaded with `assign=True`. It computes in `dtype`."""
        super().__init__()
        self.dtype, self.shape = dtype, spec.shape
        with torch.device("meta"):
            self.encoder = make_encoder(spec.shape, dropout)
        self.head_of = {name: self._head(task, dropout) for name, task in spec.tasks.items()}
        self.branch_of = {name: self._branch(task) for name, task in spec.tasks.items()}
        # Lists, since a ModuleDict refuses tasks with names such as "type" or "training".
        self.heads = nn.ModuleList(self.head_of.values())
        self.branches = nn.ModuleList(map(nn.ModuleList, self.branch_of.values()))
        as_published = HeadConfig(pooling=spec.vectors.pooling)
        self.embedding = Embedding(as_published, spec.shape.hidden)
        self.features = Features(as_published, spec.shape.hidden)

    def reader(self, task: str) -> Reader:
        return {EMBEDDING: self.embedding, FEATURES: self.features, **self.head_of}[task]

    def _head(self, task: TaskSpec, dropout: float = 0.0) -> Head:
        if task.ngrams is not None:
            return LayersHead(task, self.shape)
        make = Tagger if task.labels.tags_tokens else Head
        return make(task.head, self.shape.hidden, task.labels.width, dropout, task.extras)

    def put_head(self, name: str, task: TaskSpec, weights: Mapping[str, Tensor]) -> None:
        if task.ngrams is not None:
            self.head_of[name] = self.heads[list(self.head_of).index(name)] = self._head(task).to(self.device)
        self.head_of[name].load_state_dict(weights)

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

    def forward(self, batch: Batch, start: Start | None = None) -> dict[str, Tensor]:
        read = {task: batch.read_by(task) for task in batch.sequences}
        sequences = {task: at for task, (at, _) in read.items()}
        if batch.windows and len(batch.tokens.ids) > batch.windows.max_tokens:
            summaries = self._summaries_in_parts(batch.tokens, sequences, start, batch.windows.max_tokens)
        else:
            summaries = self._summaries(batch.tokens, sequences, start)
        outputs = {}
        for task, (_, shares) in read.items():
            if task in batch.tagged:
                outputs[task] = summaries[task].index_select(
                    0, to_device(batch.tagged[task].places, self.device)
                )
                continue
            summary = summaries[task] if shares is None else to_device(shares, self.device) @ summaries[task]
            extras = to_device(batch.extras[task], self.device) if task in batch.extras else None
            outputs[task] = self.reader(task)(summary.unflatten(0, batch.sequences[task].shape), extras)
        return outputs

    def _summaries(
        self, tokens: Packed, sequences: Mapping[str, Indices], start: Start | None
    ) -> dict[str, Tensor]:
        whole, summaries = Layout(tokens.lengths, self.device), {}
        x, done = start(tokens) if start else (self.encoder.embed(tokens, whole, self.dtype), 0)
        deep = [task for task in sequences if self.reader(task).reads_layers]
        read_deeply = np.unique(np.concatenate([np.empty(0, np.int64), *map(sequences.get, deep)]))
        pools = LayerPools(self.shape, wanted=bool(deep))

        def run(x: Tensor, layers: slice, layout: Layout = whole, deeply: Indices = read_deeply) -> Tensor:
            pool = partial(self._pooled, layout, deeply)
            return pools.run(x, layers, lambda x, part: self.encoder.run(x, layout, part), pool)

        for route in self.routes(sequences, x, run, done):
            asked = np.unique(np.concatenate([sequences[task] for task in route.tasks]))
            states, layout = whole.keep(route.states, asked)
            if route.adapters or route.cls_only:
                states = self.encoder.run(states, layout, route.layers, route.cls_only, route.adapters)
            else:
                states = run(states, route.layers, layout, np.searchsorted(asked, read_deeply))
            for task in route.tasks:
                at = np.searchsorted(asked, sequences[task])
                summaries[task] = self._summarize(self.reader(task), states, at, layout, route.cls_only)
        for task in deep:
            places, real = whole.padded(sequences[task])
            rows = to_device(np.searchsorted(read_deeply, sequences[task]), self.device)
            ids = to_device(tokens.ids[places], self.device)
            summaries[task] = self.reader(task).with_layers(
                summaries[task], pools.joined()[rows], ids, to_device(real, self.device)
            )
        return summaries

    def _pooled(self, layout: Layout, sequences: Indices, states: Tensor) -> Tensor:
        places, real = layout.padded(sequences)
        padded = states.index_select(0, to_device(places.ravel(), self.device)).unflatten(0, places.shape)
        return pooled(padded.float(), to_device(real, self.device))

    def _summaries_in_parts(
        self, tokens: Packed, sequences: Mapping[str, Indices], start: Start | None, max_tokens: int
    ) -> dict[str, Tensor]:
        """For a text that is longer than a pass. The backward pass computes each part again, in its turn."""
        found: dict[str, list[Tensor]] = {task: [] for task in sequences}
        for part in tokens.parts(max_tokens):
            inside = {task: at[np.isin(at, part)] - part.start for task, at in sequences.items()}
            work = partial(
                self._summaries, tokens.take(part), {t: o for t, o in inside.items() if len(o)}, start
            )
            for task, summary in (self._recomputed(work) if torch.is_grad_enabled() else work()).items():
                found[task].append(summary)
        return {task: torch.cat(summary) for task, summary in found.items()}

    def _recomputed(self, work: Callable[[], dict[str, Tensor]]) -> dict[str, Tensor]:
        on_the_device = torch.empty(0, device=self.device)  # so that its random numbers are restored too
        return checkpoint(lambda _: work(), on_the_device, use_reentrant=False)

    def _summarize(
        self, head: Reader, states: Tensor, sequences: Indices, layout: Layout, cls_only: bool
    ) -> Tensor:
        if head.needs_tokens:
            places, real = layout.padded(sequences)
            if isinstance(head, Tagger):  # its answers stay packed
                places = places[real]
        else:
            places = (sequences if cls_only else layout.starts[sequences])[:, None]
            real = places >= 0
        # Not states[places], whose backward pass adds repeated rows in no fixed order.
        padded = (
            states.index_select(0, to_device(places.ravel(), self.device)).unflatten(0, places.shape).float()
        )
        of_pooler = self.encoder.pool(padded[:, 0]) if head.config.reads_pooler else None
        return head.summarize(padded, to_device(real, self.device), of_pooler)
