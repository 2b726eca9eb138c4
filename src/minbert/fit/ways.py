"""The two ways to learn from some rows: heads alone, or heads and then the encoder. Both keep to `time`."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from typing import Literal

from minbert.config.schema import parse_seconds
from minbert.corpus.corpus import TaskData
from minbert.finetune.callbacks import Attachments
from minbert.finetune.frozen import FrozenStates
from minbert.finetune.loop import Loop
from minbert.heads.fitter import Heads, fit_heads, put_heads
from minbert.heads.vectors import KeptVectors
from minbert.model.network import Network
from minbert.plan.plan import Plan
from minbert.runtime.console import say
from minbert.runtime.processes import Processes

Way = Literal["heads", "encoder"]
ROWS_FOR_A_START = 3000  # of a task, for heads that fine-tuning will go on from


class Ways:
    def __init__(self, plan: Plan, processes: Processes) -> None:
        self.plan, self.processes = plan, processes
        self.seconds = 0.0  # spent so far
        self._frozen: FrozenStates | None = None

    @cached_property
    def vectors(self) -> KeptVectors:
        return KeptVectors(self.plan, self.plan.network(), self.processes)

    def drop_vectors(self) -> None:
        """They hold a whole network, which a long run has better uses for."""
        vars(self).pop("vectors", None)

    @contextmanager
    def timed(self) -> Iterator[None]:
        started = time.perf_counter()
        yield
        self.seconds += self.processes.from_leader(lambda: time.perf_counter() - started)

    def seconds_left(self, share: float = 1.0) -> float | None:
        ceiling = self.plan.settings.time
        return max(parse_seconds(ceiling) - self.seconds, 0) * share if ceiling else None

    def affordable(self, tasks: Mapping[str, TaskData], share_of_time: float) -> dict[str, TaskData]:
        """The tasks with as many of their training rows as memory and time allow vectors for."""
        seconds = self.seconds_left(share_of_time / len(tasks))
        vectors = self.vectors
        with self.timed():
            return {
                n: task.with_train(vectors.affordable(n, task.train, seconds)) for n, task in tasks.items()
            }

    def heads(self, tasks: Mapping[str, TaskData]) -> Heads:
        vectors = self.vectors
        with self.timed():
            return fit_heads(vectors, tasks)

    def heads_alone(self) -> Network:
        whole = self.plan.corpus.labelled
        tasks = self.affordable(whole, 0.9) if whole and not self.plan.corpus.folds else whole
        for name in (name for name in tasks if len(tasks[name].train) < len(whole[name].train)):
            say(
                f"{name}: the head is fitted on {len(tasks[name].train):,} of {len(whole[name].train):,} "
                "rows, which is what the time and the memory for vectors allow."
            )
        return put_heads(self.vectors.network, self.heads(tasks))

    def starting_heads(self) -> Heads:
        tasks = {name: self.plan.corpus.tasks[name] for name in self.plan.fitted}
        samples = {name: replace(t, train=t.train.sample(ROWS_FOR_A_START)) for name, t in tasks.items()}
        return self.heads(self.affordable(samples, 0.2)) if samples else {}

    def fine_tuning(
        self, plan: Plan, heads: Heads, attachments: Attachments, share_of_time: float = 1
    ) -> Loop:
        """A loop that has yet to run."""
        if (seconds := self.seconds_left(share_of_time)) is not None:
            plan = replace(plan, settings=plan.settings.changed(time=f"{max(seconds, 0.001):.3f}s"))
        loop = Loop(plan, put_heads(plan.network(), heads), attachments)
        is_trial_of_a_sample = plan.corpus is not self.plan.corpus and not self.plan.corpus.folds
        # Each process reads only its share of a step, but would have to compute every row.
        if self.processes.count == 1 and not is_trial_of_a_sample:
            loop.learner.objective.frozen = self._frozen_for(loop.learner.network)
        return loop

    def _frozen_for(self, network: Network) -> FrozenStates | None:
        """The folds and the final run have the same frozen layers, so they share what those give.

        Under a time it is not known how often a row will be read, and all of it could go to keeping them.
        """
        if self._frozen is None and not self.plan.settings.time:
            with self.timed():
                self._frozen = FrozenStates.of(self.plan, network)
        if self._frozen:
            self._frozen.network = network
        return self._frozen
