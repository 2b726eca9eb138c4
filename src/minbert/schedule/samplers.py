"""Which examples make the next step. Every process draws the same ones, and takes its share later."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from minbert.config import TrainConfig
from minbert.corpus.corpus import TaskData
from minbert.schedule.clock import Moment
from minbert.text.packing import Indices


class Pick(NamedTuple):
    rows: Indices
    share: float  # of the step's loss, which multiplies the mean over these rows


Draw = dict[str, Pick]  # only the tasks that have rows in this step


class Stream:
    """Endless shuffled passes over some rows. Its whole state is how many it has given."""

    def __init__(self, size: int, seed: tuple[int, ...]) -> None:
        self.size, self.seed, self.given = size, seed, 0
        self._order: tuple[int, Indices] = (-1, np.arange(0))

    @property
    def left_in_pass(self) -> int:
        return self.size - self.given % self.size

    def take(self, count: int) -> Indices:
        parts = [np.arange(0)]
        while count:
            number, start = divmod(self.given, self.size)
            if self._order[0] != number:
                self._order = (number, np.random.default_rng([*self.seed, number]).permutation(self.size))
            parts.append(self._order[1][start : start + count])
            self.given += len(parts[-1])
            count -= len(parts[-1])
        return np.concatenate(parts)


class Sampler(ABC):
    steps_per_epoch: float

    def __init__(self, config: TrainConfig, row_ids: Mapping[str, Indices]) -> None:
        """`row_ids` names each task's training rows, with the same number where tasks share a table's row."""
        assert config.batch_size
        self.config, self.batch = config.sampler, config.batch_size
        self.row_ids = {task: ids[: self.config.max_rows] for task, ids in row_ids.items()}
        self.streams = [Stream(size, (config.seed, i)) for i, size in enumerate(self._prepare())]
        self.memory: list[float] = [0.0] * len(self.streams)  # whatever else a sampler carries between steps

    @abstractmethod
    def _prepare(self) -> list[int]:
        """Set `steps_per_epoch`, and give the sizes of the streams to draw from."""

    @abstractmethod
    def draw(self, moment: Moment) -> Draw: ...

    def state(self) -> dict[str, Any]:
        return {"given": [stream.given for stream in self.streams], "memory": list(self.memory)}

    def restore(self, state: dict[str, Any]) -> None:
        self.memory = state["memory"]
        for stream, given in zip(self.streams, state["given"], strict=True):
            stream.given = given


class Annealed(Sampler):
    """Tables share a batch in proportion to size ** power, and the power falls (Stickland and Murray 2019).

    Tasks of one table are drawn together, so that a row is encoded once for all its labels.
    """

    def _prepare(self) -> list[int]:
        tables: dict[frozenset[int], list[str]] = {}
        for task, ids in self.row_ids.items():
            tables.setdefault(frozenset(np.unique(ids >> 40).tolist()), []).append(task)
        # For each table, task -> that task's example for each of the table's rows, or -1.
        self.tables: list[dict[str, Indices]] = []
        for tasks in tables.values():
            rows = np.unique(np.concatenate([self.row_ids[task] for task in tasks]))
            self.tables.append({task: np.full(len(rows), -1) for task in tasks})
            for task, examples in self.tables[-1].items():
                examples[np.searchsorted(rows, self.row_ids[task])] = np.arange(len(self.row_ids[task]))
        sizes = [len(next(iter(table.values()))) for table in self.tables]
        self.steps_per_epoch = sum(sizes) / self.batch
        return sizes

    def draw(self, moment: Moment) -> Draw:
        start, end = self.config.start_power, self.config.end_power
        odds = np.array([stream.size for stream in self.streams]) ** (start + (end - start) * moment.progress)
        # What rounding leaves owed is carried over, so the mix is exact and has no noise.
        owed = np.array(self.memory) + self.batch * odds / odds.sum()
        counts = np.floor(owed).clip(min=0).astype(int)
        while missing := np.sign(self.batch - counts.sum()):
            counts[np.argmax(np.where(counts + missing >= 0, missing * (owed - counts), -np.inf))] += missing
        self.memory = (owed - counts).tolist()
        draw = {}
        for table, stream, count in zip(self.tables, self.streams, counts.tolist(), strict=True):
            rows = stream.take(count)
            for task, examples in table.items():
                if len(labelled := examples[rows][examples[rows] >= 0]):
                    draw[task] = Pick(labelled, len(labelled) / self.batch)
        return draw


class Sequential(Sampler):
    """The paper's Method 1: in each epoch, through one task and then the next."""

    def _prepare(self) -> list[int]:
        sizes = [len(ids) for ids in self.row_ids.values()]
        self.ends = np.cumsum([math.ceil(size / self.batch) for size in sizes])
        self.steps_per_epoch = int(self.ends[-1])
        return sizes

    def draw(self, moment: Moment) -> Draw:
        epochs, part = divmod(moment.epoch, 1)
        due = int(epochs) * len(self.ends) + int(
            np.searchsorted(self.ends, part * self.steps_per_epoch, "right")
        )
        turn = min(due, int(self.memory[0]))  # however short the run, no task's turn is skipped
        self.memory[0] = turn + 1
        task, stream = list(self.row_ids)[turn % len(self.ends)], self.streams[turn % len(self.ends)]
        return {task: Pick(stream.take(min(self.batch, stream.left_in_pass)), 1.0)}


class Cycling(Sampler):
    """The paper's Method 2: a batch of every task in each step. An epoch is a pass over the largest."""

    def _prepare(self) -> list[int]:
        sizes = [len(ids) for ids in self.row_ids.values()]
        self.steps_per_epoch = math.ceil(max(sizes) / self.batch)
        return sizes

    def draw(self, moment: Moment) -> Draw:
        return {
            t: Pick(stream.take(self.batch), 1.0)
            for t, stream in zip(self.row_ids, self.streams, strict=True)
        }


SAMPLERS: dict[str, type[Sampler]] = {"annealed": Annealed, "sequential": Sequential, "cycling": Cycling}


def make_sampler(config: TrainConfig, tasks: Mapping[str, TaskData]) -> Sampler:
    tables: dict[object, int] = {}
    return SAMPLERS[config.sampler.type](
        config, {name: task.train.row_ids(tables) for name, task in tasks.items()}
    )
