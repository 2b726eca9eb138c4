"""Any number of classes a row. A parent is a class too, which a row has with any of its children."""

from collections.abc import Sequence
from functools import cached_property
from itertools import chain
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from minbert.config.schema import TaskConfig
from minbert.data.examples import Examples, LabelCells
from minbert.errors import MinbertError, quoted
from minbert.tasks.calibration import fit_scaling, fit_temperature
from minbert.tasks.classes import Classes, Label, label_key
from minbert.tasks.detail import PLAIN, Answer, Detail
from minbert.tasks.f1 import Flags, macro_f1, micro_f1
from minbert.tasks.kind import Outputs, Scorer
from minbert.tasks.label_sets import LabelSet, read_label_sets, unknown_in
from minbert.tasks.settings import FOR_CLASSES, FOR_LABEL_SETS, FOR_ROWS
from minbert.tasks.thresholds import exclusions_in, fit_thresholds


class Multilabel(Classes):
    kind: Literal["multilabel"] = "multilabel"
    thresholds: list[float]
    at_least_one: bool  # every training row had a label, so every prediction gets one
    exclusions: list[tuple[int, int]] = []  # pairs of classes, of which a row gets only the likelier
    # Slope and shift for the log odds of a whole set. Classes are not independent, so their product is off.
    set_scaling: tuple[float, float] = (1.0, 0.0)
    form = "classes"
    takes = FOR_ROWS | FOR_CLASSES | FOR_LABEL_SETS
    parents_are_classes = True
    loss = "sigmoid"
    metric = "macro_f1"
    starts_at_prior = True  # or the first hundreds of steps go to learning that most answers are no
    tunes = True

    @staticmethod
    def read_labels(cells: LabelCells, separator: str | None) -> list[LabelSet | None]:
        return read_label_sets(cells, separator)

    @staticmethod
    def names_in(label: LabelSet) -> LabelSet:
        return label

    @staticmethod
    def label_of(name: Label) -> LabelSet:
        return (name,)

    @classmethod
    def learn(cls, task: TaskConfig, train: Examples) -> Self:
        named = chain.from_iterable(chain(label, unknown_in(label)) for label in train.labels)
        found = cls._find_classes(task, train, named)
        is_always_labelled = all(label or unknown_in(label) for label in train.labels)
        kind = cls(**found, thresholds=[0.5] * len(found["classes"]), at_least_one=is_always_labelled)
        kind._check_known(task, train)
        if train and not kind.disagree(train.labels):
            raise MinbertError(
                f"{train.files[0].table.name}: all training rows have the same {quoted(task.label)}, "
                "and a single class leaves nothing to learn. Add other rows, or name another column."
            )
        return kind

    @cached_property
    def _lineage(self) -> list[tuple[int, int]]:
        """Each class with each of its ancestors."""
        return [
            (i, self.index[label_key(up)])
            for i, name in enumerate(self.classes)
            for up in self.ancestors(name)
        ]

    @property
    def is_parent(self) -> Flags:
        return np.isin(np.arange(self.width), [ancestor for _, ancestor in self._lineage])

    def _with_ancestors(self, flags: Flags) -> Flags:
        for child, ancestor in self._lineage:
            flags[:, ancestor] |= flags[:, child]
        return flags

    def targets(self, labels: Sequence[LabelSet]) -> Flags:
        unseen: dict[str, int] = {}  # each gets a column past the model's own
        places = [
            (row, self.index[key] if key in self.index else unseen.setdefault(key, self.width + len(unseen)))
            for row, label in enumerate(labels)
            for key in map(label_key, label)
        ]
        targets = np.zeros((len(labels), self.width + len(unseen)), bool)
        targets[tuple(np.array(places, np.int64).reshape(-1, 2).T)] = True
        return self._with_ancestors(targets)

    def is_known(self, labels: Sequence[LabelSet]) -> Flags:
        """[rows, classes]: false where nobody has judged a class, as for one that was added later."""
        unknown = self.targets(list(map(unknown_in, labels)))[:, : self.width]
        return ~unknown | self.targets(labels)[:, : self.width] if unknown.any() else ~unknown

    def training_targets(self, labels: Sequence[LabelSet]) -> NDArray[np.float32]:
        return np.where(self.is_known(labels), self.targets(labels), np.float32("nan"))

    def counts(self, labels: Sequence[LabelSet]) -> list[int]:
        return (
            self.targets(labels)[:, : self.width].sum(0).tolist() if self.parents else super().counts(labels)
        )

    def probabilities(self, outputs: Outputs) -> NDArray[np.float64]:
        probabilities = _sigmoid(outputs / self.temperature)
        for child, ancestor in self._lineage:
            probabilities[:, ancestor] = np.maximum(probabilities[:, ancestor], probabilities[:, child])
        return probabilities

    def soft_targets(self, outputs: Outputs) -> NDArray[np.float32]:
        return _sigmoid(outputs).astype(np.float32)

    def class_weights(self, task: TaskConfig, targets: NDArray[Any]) -> NDArray[np.float32] | None:
        if task.class_weights == "balanced":
            counts = np.nansum(targets, 0).clip(min=1)
            return (counts.mean() / counts).astype(np.float32)
        return self._given_weights(task.class_weights) if task.class_weights else None

    def chosen(self, outputs: Outputs) -> Flags:
        """[rows, classes]"""
        margins = _sigmoid(outputs) / self.thresholds
        passed = margins >= 1
        if self.at_least_one:
            passed[np.arange(len(passed)), np.where(self.is_parent, 0, margins).argmax(1)] = True
        chosen = passed.copy()
        for one, other in self.exclusions:
            both, first_wins = passed[:, one] & passed[:, other], margins[:, one] >= margins[:, other]
            chosen[:, one] &= ~(both & ~first_wins)
            chosen[:, other] &= ~(both & first_wins)
        return self._with_ancestors(chosen)

    def balanced(self, labels: Sequence[LabelSet]) -> Self:
        is_known = self.is_known(labels) & ~self.is_parent
        return self.model_copy(
            update={"exclusions": exclusions_in(self.targets(labels) & is_known, is_known)}
        )

    def predictions(self, outputs: Outputs, detail: Detail = PLAIN) -> list[Answer]:
        chosen, probabilities = self.chosen(outputs), self.probabilities(outputs)
        slope, shift = self.set_scaling
        all_right = _sigmoid(slope * _log_odds(chosen, probabilities) + shift).tolist()
        return [
            {
                "prediction": [self.classes[i] for i in np.flatnonzero(flags)],
                "confidence": round(confidence, 6),
            }
            | detail.of(self.classes, row)
            for flags, confidence, row in zip(chosen, all_right, probabilities, strict=True)
        ]

    def support(self, outputs: Outputs, answer: Outputs) -> NDArray[np.float64]:
        """The mean probability of the given labels. With none, that of the likeliest being absent."""
        given, probabilities = self.chosen(answer[None])[0], self.probabilities(outputs)
        return probabilities[:, given].mean(1) if given.any() else 1 - probabilities.max(1)

    def calibrated(self, outputs: Outputs, labels: Sequence[LabelSet]) -> Self:
        truth, chosen = self.indicators(outputs, labels)
        against = np.where(truth[:, : self.width], -outputs, outputs)[self.is_known(labels)].astype(
            np.float64
        )
        temperature = fit_temperature(lambda t: np.logaddexp(0, against / t).sum())
        odds = _log_odds(
            chosen[:, : self.width],
            self.model_copy(update={"temperature": temperature}).probabilities(outputs),
        )
        scaling = fit_scaling(odds, (truth == chosen).all(1))
        return self.model_copy(update={"temperature": temperature, "set_scaling": scaling})

    def restated(self, outputs: Outputs, fitted: Self) -> Outputs:
        ours, theirs = np.array(self.thresholds), np.array(fitted.thresholds)
        return (outputs + np.log(ours / (1 - ours)) - np.log(theirs / (1 - theirs))).astype(np.float32)

    def uncalibrated(self) -> Self:
        return super().uncalibrated().model_copy(update={"set_scaling": (1.0, 0.0)})

    def indicators(self, outputs: Outputs, labels: Sequence[LabelSet]) -> tuple[Flags, ...]:
        """A class that nobody has judged on a row is neither there nor predicted."""
        truth, chosen = self.targets(labels), self.chosen(outputs) & self.is_known(labels)
        return truth, np.pad(chosen, ((0, 0), (0, truth.shape[1] - self.width)))

    def without_parents(self, outputs: Outputs, labels: Sequence[LabelSet]) -> list[Flags]:
        """A parent is easier than its children, and would flatter their score."""
        return [
            np.delete(flags, np.flatnonzero(self.is_parent), 1) for flags in self.indicators(outputs, labels)
        ]

    def scorer(self, outputs: Outputs, labels: Sequence[LabelSet]) -> Scorer:
        truth, guesses = self.without_parents(outputs, labels)
        return lambda rows: macro_f1(truth[rows], guesses[rows])

    def metrics(self, outputs: Outputs, labels: Sequence[LabelSet]) -> dict[str, float]:
        truth, guesses = self.without_parents(outputs, labels)
        found = {"macro_f1": macro_f1(truth, guesses), "micro_f1": micro_f1(truth, guesses)}
        if self.parents:
            truth, guesses = (
                flags[:, np.flatnonzero(self.is_parent)] for flags in self.indicators(outputs, labels)
            )
            found |= {
                "parent_macro_f1": macro_f1(truth, guesses),
                "parent_micro_f1": micro_f1(truth, guesses),
            }
        return found

    def constant_output(self, labels: Sequence[LabelSet]) -> Outputs:
        shares = (self.targets(labels)[:, : self.width].sum(0) + 0.5) / (self.is_known(labels).sum(0) + 1)
        return np.log(shares / (1 - shares), dtype=np.float32)

    def tuned(self, outputs: Outputs, labels: Sequence[LabelSet]) -> Self:
        truth, is_leaf = self.targets(labels)[:, : self.width], ~self.is_parent
        probabilities = (_sigmoid(outputs) * self.is_known(labels))[:, is_leaf]
        thresholds = np.full(self.width, 0.5)  # a parent is mostly given for a child
        thresholds[is_leaf] = fit_thresholds(probabilities, truth[:, is_leaf], self.at_least_one)
        return self.model_copy(update={"thresholds": thresholds.tolist()})


def _sigmoid(outputs: NDArray[np.floating]) -> NDArray[np.float64]:
    return np.exp(-np.logaddexp(0, -outputs.astype(np.float64)))


def _log_odds(chosen: NDArray[np.bool_], probabilities: NDArray[np.float64]) -> NDArray[np.float64]:
    """That every choice of a row is right, if classes were independent."""
    chances = np.where(chosen, probabilities, 1 - probabilities).prod(1).clip(1e-12, 1 - 1e-12)
    return np.log(chances / (1 - chances))
