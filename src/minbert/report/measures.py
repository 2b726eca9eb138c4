"""The figures of a report. Those about confidence come from rows that it was not fitted on."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from minbert.data.examples import Examples
from minbert.tasks.classes import Classes
from minbert.tasks.detail import PLAIN, Answer, Detail
from minbert.tasks.kind import Kind, Outputs

FOLDS, BINS = 5, 10
UNSEEN = "(not in training)"
Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]


def cross_fitted(kind: Kind, outputs: Outputs, labels: Sequence[Any], detail: Detail = PLAIN) -> list[Answer]:
    """Each row's answer, calibrated on the folds that do not hold it."""
    if len(labels) == 1:
        return kind.predictions(outputs, detail)
    folds = np.random.default_rng(0).permutation(len(labels)) % FOLDS
    answers: dict[int, Answer] = {}
    for fold in np.unique(folds):
        held_out, others = np.flatnonzero(folds == fold), np.flatnonzero(folds != fold)
        fitted = kind.calibrated(outputs[others], [labels[row] for row in others.tolist()])
        answers.update(zip(held_out.tolist(), fitted.predictions(outputs[held_out], detail), strict=True))
    return [answers[row] for row in range(len(labels))]


class Reliability(NamedTuple):
    """Of groups of equal size, from the least confident up."""

    confidence: Floats
    accuracy: Floats
    gap: float  # the expected calibration error


def reliability(confidences: Floats, right: Flags) -> Reliability:
    groups = np.array_split(np.argsort(confidences, kind="stable"), int(np.clip(len(right) // 20, 1, BINS)))
    said, found = (np.array([values[group].mean() for group in groups]) for values in (confidences, right))
    return Reliability(said, found, float(np.average(abs(said - found), weights=list(map(len, groups)))))


class ClassScore(NamedTuple):
    """A figure is None where the rows say nothing about it."""

    name: str
    hits: int
    labelled: int
    given: int

    @property
    def missed(self) -> int:
        return self.labelled - self.hits

    @property
    def wrongly_given(self) -> int:
        return self.given - self.hits

    @property
    def mistakes(self) -> int:
        return self.missed + self.wrongly_given

    @property
    def precision(self) -> float | None:
        return self.hits / self.given if self.given else None

    @property
    def recall(self) -> float | None:
        return self.hits / self.labelled if self.labelled else None

    @property
    def f1(self) -> float | None:
        return 2 * self.hits / (self.labelled + self.given) if self.labelled + self.given else None


def class_flags(kind: Classes, outputs: Outputs, rows: Examples) -> tuple[list[str], Flags, Flags]:
    """The classes, which each row has, and which it was given. The last stands for all unseen classes."""
    truth, guesses = (
        np.column_stack([flags[:, : kind.width], flags[:, kind.width :].any(1)])
        for flags in kind.indicators(outputs, rows.labels)
    )
    return [*map(str, kind.classes), UNSEEN], truth, guesses


def class_scores(names: Sequence[str], truth: Flags, guesses: Flags) -> list[ClassScore]:
    counts = (flags.sum(0).tolist() for flags in (truth & guesses, truth, guesses))
    return [score for score in map(ClassScore, names, *counts) if score.labelled or score.name != UNSEEN]


def details_by_class(kind: Classes, outputs: Outputs, rows: Examples) -> dict[str, Any]:
    """Worst first, and before them all a class that these rows say nothing about."""
    scores = sorted(
        class_scores(*class_flags(kind, outputs, rows)), key=lambda s: -1 if s.f1 is None else s.f1
    )
    return {
        "classes": {
            s.name: {"f1": s.f1, "precision": s.precision, "recall": s.recall, "n": s.labelled}
            for s in scores
        }
    }
