"""The first strategy: heads on the features of an encoder that does not change."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from minbert.corpus.corpus import TaskData
from minbert.data.examples import Examples
from minbert.fit.budget import Budget
from minbert.fit.held_out import SAMPLE_ROWS, CrossValidation, Folds, Tasks
from minbert.heads.blend import Blend
from minbert.heads.features import KeptFeatures
from minbert.heads.fitted import FittedHead
from minbert.heads.parts import Key, Parts, fit_parts, fit_vector_head, vector_problem
from minbert.plan.plan import Plan
from minbert.tasks.kind import Outputs

AMPLE_ROWS = 1000  # held out, to weigh the parts of a head


class OnFeatures(NamedTuple):
    """Heads, or their parts, that answer from kept features."""

    features: KeptFeatures
    heads: Mapping[str, FittedHead] | Mapping[str, Parts]

    def outputs(self, rows: Mapping[str, Examples]) -> dict[str, Outputs]:
        return {
            name: self.heads[name].outputs(self.features, name, held.texts) for name, held in rows.items()
        }


class _EveryPart:
    """The strategy whose answers show how to blend. It keeps its fits for the heads of the same folds."""

    def __init__(self, features: KeptFeatures) -> None:
        self.features = features
        self.kept: dict[tuple[str, bytes], Parts] = {}
        self.keys: list[Key] = []  # of the last task

    def fit(self, tasks: Tasks) -> OnFeatures:
        ((name, task),) = tasks.items()
        parts = self.kept[_identity(name, task)] = fit_parts(self.features, name, task)
        self.keys = list(parts.of)
        return OnFeatures(self.features, {name: parts})


def _identity(name: str, task: TaskData) -> tuple[str, bytes]:
    return name, task.train.origins.tobytes() + task.train.keys.tobytes()


class FrozenHeads:
    """A task's head follows from that task alone."""

    def __init__(self, plan: Plan, budget: Budget) -> None:
        self.plan, self.budget = plan, budget
        self._blends: dict[str, Blend | None] = {}

    @cached_property
    def features(self) -> KeptFeatures:
        return KeptFeatures(self.plan, self.plan.network(), self.budget.processes)

    @cached_property
    def _every_part(self) -> _EveryPart:
        return _EveryPart(self.features)

    def forget_features(self) -> None:
        """They hold a whole network, which a long run has better uses for."""
        for name in ("features", "_every_part"):
            vars(self).pop(name, None)

    def fit(self, tasks: Tasks) -> OnFeatures:
        return OnFeatures(self.features, self.heads(tasks))

    def heads(self, tasks: Tasks, features: KeptFeatures | None = None) -> dict[str, FittedHead]:
        """On the frozen encoder, unless the features of another are given."""
        features = features or self.features  # loading weights is not training
        with self.budget.timed():
            return {name: self._head(features, name, task) for name, task in tasks.items()}

    def vector_heads(self, tasks: Tasks) -> dict[str, FittedHead]:
        """Those that read the sentence vector alone, through which the encoder is fine-tuned."""
        if not tasks:
            return {}
        features = self.features
        with self.budget.timed():
            return {name: _vector_head(features, name, task) for name, task in tasks.items()}

    def affordable(self, tasks: Tasks, share_of_time: float, most: int | None = None) -> dict[str, TaskData]:
        """The tasks with as many of their training rows as memory and time allow features for."""
        if not tasks:
            return {}
        seconds, features = self.budget.left(share_of_time / len(tasks)), self.features
        samples = {name: replace(t, train=t.train.sample(most)) if most else t for name, t in tasks.items()}
        with self.budget.timed():
            return {n: t.with_train(features.affordable(n, t.train, seconds)) for n, t in samples.items()}

    def blend(self, name: str) -> Blend | None:
        """None for a head that reads the vector alone."""
        task = self.plan.corpus.tasks[name]
        if name not in self._blends:
            has_parts = task.train and task.config.head.traits.reads_layers
            self._blends[name] = self._blend_from_folds(name, task) if has_parts else None
        return self._blends[name]

    def _blend_from_folds(self, name: str, task: TaskData) -> Blend | None:
        folds = Folds.of_corpus(self.plan, [name])
        if not folds.tasks:
            folds = Folds.of_sample(self.plan, self.affordable({name: task}, 0.2, SAMPLE_ROWS))
        if len(folds.numbers) < 2:
            return None
        parts = CrossValidation(self._every_part, folds)
        while parts.remaining and (name in self.plan.corpus.folds or parts.fewest_rows < 0.9 * AMPLE_ROWS):
            parts.run(parts.remaining[0])
        if not (answers := parts.answers(name)):
            return None
        outputs = dict(zip(self._every_part.keys, np.moveaxis(answers.outputs, 2, 0), strict=True))
        targets = task.kind.as_soft(task.kind.training_targets(answers.rows.labels))
        return Blend.fit(task.kind.loss, outputs, targets)

    def _head(self, features: KeptFeatures, name: str, task: TaskData) -> FittedHead:
        if not (blend := self.blend(name)):
            return _vector_head(features, name, task)
        is_frozen = features is vars(self).get("features")
        kept = self._every_part.kept.get(_identity(name, task)) if is_frozen else None
        head = blend.head(kept or fit_parts(features, name, task, blend.weights))
        weights = task.kind.class_weights(task.config, task.kind.training_targets(task.train.labels))
        if weights is None:
            return head
        # By Bayes' rule, weighing a class's rows multiplies its odds.
        return head.shifted(np.log(weights))


def _vector_head(features: KeptFeatures, name: str, task: TaskData) -> FittedHead:
    return FittedHead({"vectors": fit_vector_head(task, vector_problem(features, name, task))})
