"""The figures of a report. Those about confidence come from rows that it was not fitted on."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from minbert.data.examples import Examples
from minbert.tasks import Classification, Spans
from minbert.tasks.classes import Classes
from minbert.tasks.detail import Answer
from minbert.tasks.f1 import f1_by_class
from minbert.tasks.kind import Kind, Outputs
from minbert.tasks.resampling import resampled

RESAMPLES, FOLDS, BINS = 1000, 5, 10
UNSEEN = "(not in training)"
Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]


def interval(kind: Kind, outputs: Outputs, labels: Sequence[Any]) -> tuple[float, float]:
    """95%, by resampling the rows. It leaves out the luck of training, which another seed shows."""
    scorer = kind.scorer(outputs, labels)
    if kind.metric == "accuracy":
        return accuracy_interval(scorer(np.arange(len(labels))), len(labels))
    low, high = np.quantile(resampled(scorer, len(labels), RESAMPLES)[1:], [0.025, 0.975]).tolist()
    return low, high


def accuracy_interval(accuracy: float, rows: int) -> tuple[float, float]:
    """Wilson's, since resampling rows that are all right would claim certainty."""
    from scipy.stats import binomtest  # slow to import

    low, high = binomtest(round(accuracy * rows), rows).proportion_ci(method="wilson")
    return float(low), float(high)


def cross_fitted(kind: Kind, outputs: Outputs, labels: Sequence[Any]) -> list[Answer]:
    """Each row's answer, calibrated on the folds that do not hold it."""
    if len(labels) == 1:
        return kind.predictions(outputs)
    folds = np.random.default_rng(0).permutation(len(labels)) % FOLDS
    answers: dict[int, Answer] = {}
    for fold in np.unique(folds):
        own, others = np.flatnonzero(folds == fold), np.flatnonzero(folds != fold)
        fitted = kind.calibrated(outputs[others], [labels[row] for row in others.tolist()])
        answers.update(zip(own.tolist(), fitted.predictions(outputs[own]), strict=True))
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


def kept_rows(confidences: Floats, right: Flags) -> tuple[Floats, Floats]:
    """The share of rows kept and their accuracy, as the confidence asked for falls."""
    order = np.argsort(-confidences, kind="stable")
    kept = np.arange(1, len(right) + 1)
    last_of_a_tie = np.append(np.diff(confidences[order]) != 0, True)
    return (kept / len(right))[last_of_a_tie], (np.cumsum(right[order]) / kept)[last_of_a_tie]


class ClassScore(NamedTuple):
    f1: float | None  # None: neither there nor predicted
    name: str
    precision: float | None  # None: never predicted
    recall: float | None  # None: no row has it
    rows: int


def class_flags(kind: Classes, outputs: Outputs, rows: Examples) -> tuple[list[str], Flags, Flags]:
    """With one column for all the classes that training never saw."""
    truth, guesses = (
        np.column_stack([flags[:, : kind.width], flags[:, kind.width :].any(1)])
        for flags in kind.indicators(outputs, rows.labels)
    )
    return [*map(str, kind.classes), UNSEEN], truth, guesses


def class_scores(names: Sequence[str], truth: Flags, guesses: Flags) -> list[ClassScore]:
    """Worst first, and before them all a class that these rows say nothing about."""
    counts = (flags.sum(0).tolist() for flags in (truth & guesses, truth, guesses))
    scores = [
        ClassScore(
            f1 if has + said else None, name, hit / said if said else None, hit / has if has else None, has
        )
        for name, f1, hit, has, said in zip(names, f1_by_class(truth, guesses).tolist(), *counts, strict=True)
        if has + said or name != UNSEEN
    ]
    return sorted(scores, key=lambda score: -1 if score.f1 is None else score.f1)


def details(kind: Kind, outputs: Outputs, rows: Examples) -> dict[str, Any]:
    """What `evaluate(details=True)` adds to a task's scores."""
    found: dict[str, Any] = {"interval": list(interval(kind, outputs, rows.labels))}
    if isinstance(kind, Spans):
        return found | {"classes": kind.by_type(outputs, rows.labels)}
    if not isinstance(kind, Classes):
        return found
    names, truth, guesses = class_flags(kind, outputs, rows)
    found["classes"] = {
        own.name: {"f1": own.f1, "precision": own.precision, "recall": own.recall, "n": own.rows}
        for own in class_scores(names, truth, guesses)
    }
    if isinstance(kind, Classification):
        size = len(names) if truth[:, -1].any() else kind.width
        counts = np.zeros((size, size), np.int64)
        np.add.at(counts, (truth.argmax(1), guesses.argmax(1)), 1)
        found["confusion"] = {"classes": names[:size], "counts": counts.tolist()}  # a row a label
    return found
