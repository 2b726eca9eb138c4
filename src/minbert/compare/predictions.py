"""One task's answers from several candidates, in one set of classes: their scores, and what differs."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from minbert.compare.forms import FORMS, LabelForm
from minbert.data.examples import Examples
from minbert.tasks.classes import Label, label_key
from minbert.tasks.f1 import f1_by_class
from minbert.tasks.kind import Kind, Scorer
from minbert.tasks.label_sets import unknown_in

Outcome = Literal["worse", "better", "neither"]
OUTCOMES: tuple[Outcome, ...] = ("worse", "better", "neither")
Mask = NDArray[np.bool_]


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
    # Where an answer is a set: each part that came or went, and whether that was right, if that is known.
    added: list[tuple[Any, bool | None]]
    dropped: list[tuple[Any, bool | None]]


class Changes(NamedTuple):
    task: str
    parts: str  # the word for what an answer is a set of, if it is one
    classes: list[ClassChange]  # the largest fall in recall first
    rows: list[ChangedRow]  # all whose answer changed, those that got worse first

    def rows_that_are(self, outcome: Outcome) -> list[ChangedRow]:
        return [row for row in self.rows if row.outcome == outcome]


@dataclass(frozen=True)
class TaskPredictions:
    """Each candidate's answers are labels, one for each row. All names are after any renames."""

    kind: Kind  # of any one model: only which kind it is counts
    rows: Examples
    answers: Sequence[Sequence[Any]]  # the baseline's first
    apart: frozenset[str] = frozenset()  # the keys of the classes that not every model has

    @cached_property
    def form(self) -> LabelForm:
        return FORMS[self.kind.form](chain(*self.answers, self.rows.labels))

    @cached_property
    def shared_rows(self) -> Mask:
        """Those that can be scored without the classes that are apart."""
        return np.array(
            [self.form.without(label, self.apart) is not None for label in self.rows.labels], bool
        )

    def scorers(self, candidate: int, among: Mask) -> dict[str, Scorer]:
        rows, answers = np.flatnonzero(among).tolist(), self.answers[candidate]
        labels = [self._shared(self.rows.labels[row]) for row in rows]
        return self.form.scorers([self._shared(answers[row]) for row in rows], labels)

    def changes(self, task: str, candidate: int, among: Mask) -> Changes:
        """From the baseline to another candidate."""
        least, rows = self.form.least_change(self.rows.labels), []
        for row in np.flatnonzero(among).tolist():
            before, after = (self._shared(self.answers[side][row]) for side in (0, candidate))
            if self.form.distance(before, after) > least:
                rows.append(self._changed_row(row, before, after))
        rows.sort(key=lambda row: OUTCOMES.index(row.outcome))
        return Changes(task, self.form.parts, self._class_changes(candidate, among), rows)

    def _shared(self, label: Any) -> Any:
        left = self.form.without(label, self.apart)
        return label if left is None else left

    def _changed_row(self, row: int, before: Any, after: Any) -> ChangedRow:
        form, label, texts = self.form, self.rows.labels[row], list(self.rows.texts[row])
        unknown = set(map(label_key, unknown_in(label)))
        gain = form.distance(before, label) - form.distance(after, label)
        truth, old, new = (form.items(x, texts[0]) if form.parts else {} for x in (label, before, after))
        return ChangedRow(
            self.rows.place(row),
            texts,
            label=form.shown(label, texts[0]),
            baseline=form.shown(before, texts[0]),
            candidate=form.shown(after, texts[0]),
            outcome="neither" if gain == 0 else "better" if gain > 0 else "worse",
            added=[
                (part, None if key in unknown else key in truth)
                for key, part in new.items()
                if key not in old
            ],
            dropped=[
                (part, None if key in unknown else key not in truth)
                for key, part in old.items()
                if key not in new
            ],
        )

    def _class_changes(self, candidate: int, among: Mask) -> list[ClassChange]:
        """A class that is apart is measured on all the rows, since few of the others may have it."""
        classes, truth, before = self.form.class_flags(self.answers[0], self.rows.labels)
        _, _, after = self.form.class_flags(self.answers[candidate], self.rows.labels)
        is_apart = np.array([label_key(name) in self.apart for name in classes], bool)
        truth, before, after = (flags & (among[:, None] | is_apart) for flags in (truth, before, after))
        sizes = truth.sum(0)
        recalls = [(truth & flags).sum(0) / sizes.clip(min=1) for flags in (before, after)]
        f1s = [f1_by_class(truth, flags) for flags in (before, after)]
        changes = map(
            ClassChange, classes, *(column.tolist() for column in (sizes, is_apart, *recalls, *f1s))
        )
        return sorted((c for c in changes if c.n), key=lambda change: (change.apart, change.recall_change))
