"""A step's examples to the gradient of its loss, in as many passes as memory asks for."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from minbert.corpus.corpus import TaskData
from minbert.data.inputs import with_texts
from minbert.encoders.layout import to_device
from minbert.finetune.frozen import FrozenStates
from minbert.finetune.targets import Targets
from minbert.model.losses import LOSSES, path_loss
from minbert.model.network import Network
from minbert.plan.plan import Plan
from minbert.predict.batches import batches_of
from minbert.runtime.seeding import seed_generators
from minbert.tasks.spans import Spans
from minbert.text.offsets import Offsets
from minbert.text.packing import Indices
from minbert.text.tokenizer import Texts


class Pass(NamedTuple):
    losses: dict[str, Tensor]  # this pass's part of each task's mean loss
    tokens: int


def _worth_swapping(task: TaskData, tasks: Iterable[TaskData]) -> bool:
    """Not if another task reads the same pairs in order, since a swapped row would be encoded twice."""
    tables = {file.identity for file in task.train.files}
    return all(
        other.config.symmetric
        for other in tasks
        if other.config.text == task.config.text and tables & {file.identity for file in other.train.files}
    )


class Objective:
    def __init__(self, plan: Plan, network: Network, targets: Targets) -> None:
        self.plan, self.tasks, self.network, self.targets = plan, plan.tasks, network, targets
        self.frozen: FrozenStates | None = None
        self.class_weights = {name: to_device(w, network.device) for name, w in targets.class_weights.items()}
        self.swapped = {
            name for name, task in self.tasks.items() if _worth_swapping(task, self.tasks.values())
        }

    def passes(self, rows: Mapping[str, Indices], step: int, share: tuple[int, int]) -> Iterator[Pass]:
        """Run forward over this process's share of the rows. The caller runs backward on each pass."""
        plan, wanted = self.plan, self.targets.of(rows)
        inputs = {task: self.texts(task, picked, step) for task, picked in rows.items()}
        start = self.frozen.midway if self.frozen else None
        for batch in batches_of(plan.spec, plan.tokenizer, inputs, plan.settings.pass_tokens, share):
            losses = {}
            for task, outputs in self.network(batch, start).items():
                loss = self._loss(task, outputs, wanted[task][batch.rows[task]], batch.offsets(task))
                losses[task] = loss / len(rows[task])
            yield Pass(losses, len(batch.tokens.ids))

    def _loss(self, task: str, outputs: Tensor, targets: NDArray[Any], tokens: list[Offsets]) -> Tensor:
        kind = self.tasks[task].kind
        if isinstance(kind, Spans):
            return path_loss(outputs, kind.tags(targets, tokens), kind.rules(tokens))
        return LOSSES[kind.loss](outputs, to_device(targets, outputs.device), self.class_weights.get(task))

    def texts(self, task: str, rows: Indices, step: int) -> list[Texts]:
        texts = [self.tasks[task].train.texts[row] for row in rows.tolist()]
        if task not in self.swapped:
            return texts
        swaps = np.random.default_rng([self.plan.settings.seed, step]).random(len(texts)) < 0.5
        return [
            with_texts(pair, pair[::-1]) if swap else pair for pair, swap in zip(texts, swaps, strict=True)
        ]


def seed_step(seed: int, step: int, rank: int, device: torch.device) -> None:
    """Dropout depends on these three alone, so a checkpoint needs no generator's state."""
    seed_generators(int(np.random.SeedSequence([seed, step, rank]).generate_state(1)[0]), device)
