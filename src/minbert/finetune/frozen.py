"""What the frozen lower layers make of the training rows, computed once for a run that reads them often.

It is all computed before the first step, in batches that follow from the plan alone. Batch-mates change
rounding, so keeping states as the steps come would give a resumed run other bits than an unbroken one.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import torch
from torch import Tensor

from minbert.data.inputs import with_texts
from minbert.model.network import Midway, Network
from minbert.plan.plan import Plan
from minbert.predict.batches import batches_of
from minbert.runtime.console import progress_bar
from minbert.schedule.clock import Clock
from minbert.schedule.samplers import make_sampler
from minbert.store.model import EMBEDDING
from minbert.text.packing import Packed
from minbert.text.tokenizer import Texts

MOST_BYTES = 2**29  # 350,000 tokens of a base encoder in bf16, and half as many in fp32
FEWEST_READINGS = 2  # of a sequence, for keeping it to pay
DRAWS = 50  # steps that are sampled to learn the mix of tasks
ROWS_AT_A_TIME = 2048


class FrozenStates:
    def __init__(self, network: Network, layers: int) -> None:
        self.network, self.layers = network, layers
        self._kept: dict[bytes, Tensor] = {}

    @classmethod
    def of(cls, plan: Plan, network: Network, runs: int = 1) -> "FrozenStates | None":
        """None where keeping them would not pay. Past the memory for them, rows are computed as they come."""
        layers, often_read = _frozen_layers(plan), _often_read(plan, runs)
        if not layers or not often_read:
            return None
        # One block, since pieces among the passes' own would tear the heap.
        width, dtype = plan.spec.shape.hidden, network.dtype
        most_tokens = min(MOST_BYTES // (width * dtype.itemsize), len(often_read) * plan.spec.most_tokens())
        room = torch.empty(most_tokens, width, dtype=dtype, device=network.device)
        frozen = cls(network, layers)
        with progress_bar("Encoding", len(often_read)) as advance:
            for tokens in _passes(plan, often_read, advance):
                if len(tokens.ids) > len(room):
                    break
                states, room = room.tensor_split([len(tokens.ids)])
                states.copy_(frozen._computed(tokens))
                frozen._kept.update(zip(tokens.keys(), states.split(tokens.lengths.tolist()), strict=True))
        return frozen

    def midway(self, tokens: Packed) -> Midway:
        keys = tokens.keys()
        states = {i: self._kept[key] for i, key in enumerate(keys) if key in self._kept}
        if new := [i for i in range(len(keys)) if i not in states]:
            others = tokens.take(new)
            states.update(zip(new, self._computed(others).split(others.lengths.tolist()), strict=True))
        return Midway(torch.cat([states[i] for i in range(len(keys))]), self.layers)

    @torch.no_grad()
    def _computed(self, tokens: Packed) -> Tensor:
        return self.network.up_to(tokens, self.layers).states


def _passes(plan: Plan, sequences: Sequence[Texts], advance: Callable[[int], None]) -> Iterator[Packed]:
    limit = plan.settings.pass_tokens
    for start in range(0, len(sequences), ROWS_AT_A_TIME):
        inputs = {EMBEDDING: sequences[start : start + ROWS_AT_A_TIME]}
        for batch in batches_of(plan.spec, plan.tokenizer, inputs, limit):
            yield from map(batch.tokens.take, batch.tokens.parts(limit)) if batch.windows else [batch.tokens]
            advance(len(batch.rows[EMBEDDING]))


def _frozen_layers(plan: Plan) -> int:
    """Whose output follows from the tokens alone, under every branch. The top layer is left to the pass."""
    settings = plan.settings
    if settings.dropout or not settings.freeze_embeddings or plan.spec.shape.runs_only_whole:
        return 0
    deepest = max((task.branch.layers for task in plan.spec.tasks.values() if task.branch), default=1)
    return min(settings.freeze_layers, plan.spec.shape.layers - deepest)


def _often_read(plan: Plan, runs: int) -> list[Texts]:
    if not (steps := plan.total_steps):
        return []
    sampler, drawn = make_sampler(plan.settings, plan.tasks), Counter[str]()
    clock = Clock(plan.settings.changed(steps=DRAWS), sampler.steps_per_epoch)
    for step in range(DRAWS):
        drawn.update(
            {task: len(pick.rows) for task, pick in sampler.draw(replace(clock, step=step).now()).items()}
        )
    sequences: list[Texts] = []
    for name, task in plan.tasks.items():
        rows = task.train.texts[: plan.settings.sampler.max_rows]
        readings = drawn[name] * steps * runs / DRAWS / len(rows)
        if task.config.symmetric and name not in plan.spec.apart:  # each order is read half as often
            rows, readings = [*rows, *(with_texts(pair, pair[::-1]) for pair in rows)], readings / 2
        if readings >= FEWEST_READINGS:
            sequences += plan.spec.sequences(name, rows)
    return list(dict.fromkeys(sequences))
