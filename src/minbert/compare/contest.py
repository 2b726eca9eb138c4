"""One task's answers from several contenders, in one set of classes: their scores, and what differs."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from minbert.data.examples import Examples
from minbert.tasks import AnyKind
from minbert.tasks.classes import Classes, Label, label_key
from minbert.tasks.classification import Classification
from minbert.tasks.f1 import f1_by_class
from minbert.tasks.kind import Outputs, Scorer
from minbert.tasks.multilabel import Multilabel
from minbert.tasks.regression import Regression
from minbert.tasks.spans import Spans, exact

MOST_CHANGED_ROWS = 1000  # listed for a task. All are counted.
CHANGE_OF_A_NUMBER = 0.25  # of the labels' standard deviation. Any two models differ by a little.
NO_ANSWER = ""  # no class has this name

Outcome = Literal["worse", "better", "neither"]
_OUTCOMES: tuple[Outcome, ...] = ("worse", "better", "neither")


class ClassChange(NamedTuple):
    name: Label
    n: int
    apart: bool  # not every model has it, so it is left out of the scores
    baseline_recall: float
    candidate_recall: float
    baseline_f1: float
    candidate_f1: float

    @property
    def recall_change(self) -> float:
        return self.candidate_recall - self.baseline_recall


class ChangedRow(NamedTuple):
    place: str
    texts: list[str]
    label: Any
    baseline: Any
    candidate: Any
    outcome: Outcome


class Changes(NamedTuple):
    task: str
    classes: list[ClassChange]  # the largest fall in recall first
    counts: dict[Outcome, int]  # of the rows whose answer changed
    rows: list[ChangedRow]  # those that got worse first


@dataclass(frozen=True)
class Contest:
    """A contender's guesses are labels, one for each row. All names are after any renames."""

    kind: AnyKind  # of any one model: only which kind it is counts
    rows: Examples
    guesses: Sequence[Sequence[Any]]
    apart: frozenset[str] = frozenset()  # the keys of the classes that not every model has

    @cached_property
    def shared_rows(self) -> NDArray[np.bool_]:
        """A row with several classes can be scored on those that are left."""
        if self.kind.kind != "classification":
            return np.ones(len(self.rows), bool)
        return np.array([label_key(label) not in self.apart for label in self.rows.labels], bool)

    def scorer(self, contender: int, among: NDArray[np.bool_]) -> Scorer:
        truth, outputs = self._labels(self.rows.labels), self._outputs(self._labels(self.guesses[contender]))
        return self._common.scorer(outputs[among], [truth[row] for row in np.flatnonzero(among).tolist()])

    def changes(self, task: str, candidate: int, among: NDArray[np.bool_]) -> Changes:
        """From the first contender to another."""
        before, after = self.guesses[0], self.guesses[candidate]
        found: dict[Outcome, list[ChangedRow]] = {outcome: [] for outcome in _OUTCOMES}
        for row in np.flatnonzero(among).tolist():
            label, place, texts = self.rows.labels[row], self.rows.place(row), list(self.rows.texts[row])
            if self._distance(before[row], after[row]) > self._least_change:
                gain = self._distance(before[row], label) - self._distance(after[row], label)
                outcome: Outcome = "neither" if gain == 0 else "better" if gain > 0 else "worse"
                truth, old, new = (self._shown(own, texts[0]) for own in (label, before[row], after[row]))
                found[outcome].append(ChangedRow(place, texts, truth, old, new, outcome))
        rows = [row for own in found.values() for row in own][:MOST_CHANGED_ROWS]
        counts = {outcome: len(own) for outcome, own in found.items()}
        return Changes(task, self._class_changes(candidate, among), counts, rows)

    def _shown(self, label: Any, text: str) -> Any:
        if isinstance(self.kind, Spans):
            return [f"{text[start:end]} ({name})" for start, end, name in label]
        return label

    def _class_changes(self, candidate: int, among: NDArray[np.bool_]) -> list[ClassChange]:
        """A class that is apart is measured on all the rows, since few of the others may have it."""
        kind = self._common
        if not isinstance(kind, Classes):
            return []
        truth, before, after = (
            self._outputs(labels) > 0
            for labels in (self.rows.labels, self.guesses[0], self.guesses[candidate])
        )
        is_apart = np.array([label_key(name) in self.apart for name in kind.classes])
        truth, before, after = (flags & (among[:, None] | is_apart) for flags in (truth, before, after))
        sizes = truth.sum(0)
        recalls = [(truth & flags).sum(0) / sizes.clip(min=1) for flags in (before, after)]
        f1s = [f1_by_class(truth, flags) for flags in (before, after)]
        columns = (own.tolist() for own in (sizes, is_apart, *recalls, *f1s))
        changes = [ClassChange(*own) for own in zip(kind.classes, *columns, strict=True)]
        return sorted((own for own in changes if own.n), key=lambda own: (own.apart, own.recall_change))

    @cached_property
    def _common(self) -> AnyKind:
        """A kind that has every class, and reads `_outputs` as the guesses that they were made from."""
        kind = self.kind
        if isinstance(kind, Spans):
            types = (span.type for own in self.guesses for label in own for span in label)
            return Spans(types=list({label_key(name): name for name in types}.values()))
        if not isinstance(kind, Classes):
            return Regression(spread=1)
        every = (name for own in (*self.guesses, self.rows.labels) for x in own for name in kind.names_in(x))
        classes = list({label_key(name): name for name in every}.values()) or [NO_ANSWER]
        if kind.kind == "classification":
            return Classification(classes=classes)
        return Multilabel(classes=classes, thresholds=[0.5] * len(classes), at_least_one=False)

    def _outputs(self, labels: Sequence[Any]) -> Outputs:
        kind = self._common
        if isinstance(kind, Classes):
            return 2 * kind.as_soft(kind.targets(labels)) - 1
        return kind.targets(labels) if isinstance(kind, Spans) else np.array(labels)[:, None]

    def _labels(self, labels: Sequence[Any]) -> Sequence[Any]:
        if self.kind.kind != "multilabel":
            return labels
        return [tuple(name for name in label if label_key(name) not in self.apart) for label in labels]

    @cached_property
    def _least_change(self) -> float:
        return CHANGE_OF_A_NUMBER * float(np.std(self.rows.labels)) if self.kind.kind == "regression" else 0

    def _distance(self, one: Any, other: Any) -> float:
        if isinstance(self.kind, Spans):
            return len(exact(one) ^ exact(other))
        if not isinstance(self.kind, Classes):
            return abs(one - other)
        return len(
            set.symmetric_difference(*(set(self.kind.classes_of(x)) for x in self._labels([one, other])))
        )
