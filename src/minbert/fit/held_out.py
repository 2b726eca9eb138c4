"""Held-out answers: rows are split into folds, and each fold is answered by a fit on the other rows.

Choosing a strategy, blending, calibration, thresholds, scores and shares only read these answers.
"""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from minbert.corpus.corpus import TaskData, assign_folds
from minbert.data.examples import Examples
from minbert.data.repeats import NO_KEYS
from minbert.data.splits import NO_FOLD, fair_rows
from minbert.plan.plan import Plan
from minbert.tasks.kind import Outputs

# A run that is not cross-validated learns what it must from a sample of its training rows.
SAMPLE_ROWS, SAMPLE_FOLDS = 4000, 4

Tasks = Mapping[str, TaskData]


class Fitted(Protocol):
    def outputs(self, rows: Mapping[str, Examples]) -> dict[str, Outputs]: ...


class Strategy(Protocol):
    """A way to fit: training rows go in, and something that answers comes out."""

    def fit(self, tasks: Tasks) -> Fitted: ...


@dataclass(frozen=True)
class Folds:
    tasks: Tasks
    of: Mapping[str, NDArray[np.int64]]  # each training row's fold

    @classmethod
    def of_corpus(cls, plan: Plan, names: Iterable[str]) -> "Folds":
        """Those of these tasks that are cross-validated."""
        corpus = plan.corpus
        return cls({name: corpus.tasks[name] for name in names if name in corpus.folds}, corpus.folds)

    @classmethod
    def of_sample(cls, plan: Plan, tasks: Tasks) -> "Folds":
        return cls(tasks, assign_folds(tasks, SAMPLE_FOLDS, plan.settings.seed_of_splits, plan.seen))

    @property
    def numbers(self) -> list[int]:
        return sorted({fold for name in self.tasks for fold in self.of[name].tolist()} - {NO_FOLD})

    def training(self, fold: int) -> dict[str, TaskData]:
        """Dev rows take no part, so nothing that is chosen here can flatter a dev score."""
        return {
            name: replace(task.with_train(self.of[name] != fold), dev=task.dev.take(NO_KEYS))
            for name, task in self.tasks.items()
        }

    def places(self, name: str, folds: Collection[int]) -> NDArray[np.int64]:
        """The rows that these folds answer. One that was labelled for being hard would skew every figure."""
        return np.flatnonzero(np.isin(self.of[name], list(folds)) & fair_rows(self.tasks[name].train))


class Answers(NamedTuple):
    """A task's training rows in their order, each with the outputs of a fit that did not train on it."""

    rows: Examples
    outputs: Outputs
    folds: NDArray[np.int64]


class CrossValidation:
    """One strategy's held-out answers, a fold at a time."""

    def __init__(self, strategy: Strategy, folds: Folds) -> None:
        self.strategy, self.folds = strategy, folds
        self._outputs: dict[int, dict[str, Outputs]] = {}

    @property
    def done(self) -> list[int]:
        return list(self._outputs)

    @property
    def remaining(self) -> list[int]:
        return [fold for fold in self.folds.numbers if fold not in self._outputs]

    @property
    def fewest_rows(self) -> int:
        """That any task has answers for."""
        return min(len(self.folds.places(name, self.done)) for name in self.folds.tasks)

    def rows(self, folds: Collection[int]) -> dict[str, Examples]:
        """Of the tasks that have any in these folds."""
        found = {name: t.train.take(self.folds.places(name, folds)) for name, t in self.folds.tasks.items()}
        return {name: rows for name, rows in found.items() if rows}

    def run(self, fold: int) -> Fitted:
        fitted = self.strategy.fit(self.folds.training(fold))
        self._outputs[fold] = fitted.outputs(self.rows([fold]))
        return fitted

    def run_all(self) -> "CrossValidation":
        for fold in self.remaining:
            self.run(fold)
        return self

    def answers(self, name: str, folds: Collection[int] | None = None) -> Answers | None:
        """Of these folds, or of all that have been run. None if they hold no row of the task."""
        with_rows = [fold for fold in (self.done if folds is None else folds) if name in self._outputs[fold]]
        if not with_rows:
            return None
        places = np.concatenate([self.folds.places(name, [fold]) for fold in with_rows])
        outputs, order = np.concatenate([self._outputs[fold][name] for fold in with_rows]), np.argsort(places)
        rows = self.folds.tasks[name].train.take(places[order])
        return Answers(rows, outputs[order], self.folds.of[name][places[order]])
