"""The figures of a report. Those about confidence come from rows that it was not fitted on."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.stats import binomtest

from minbert.tasks.detail import Answer
from minbert.tasks.kind import Kind, Outputs, Scorer

RESAMPLES, FOLDS, BINS = 1000, 5, 10
Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]


def interval(scorer: Scorer, rows: int) -> tuple[float, float]:
    """95%, by resampling the rows. It leaves out the luck of training, which another seed shows."""
    chance = np.random.default_rng(0)
    scores = [scorer(chance.integers(rows, size=rows)) for _ in range(RESAMPLES)]
    low, high = np.quantile(scores, [0.025, 0.975]).tolist()
    return low, high


def accuracy_interval(accuracy: float, rows: int) -> tuple[float, float]:
    """Wilson's, since resampling rows that are all right would claim certainty."""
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
    f1: float
    name: str
    precision: float | None  # None: never predicted
    recall: float | None  # None: no row has it
    rows: int


def class_scores(names: Sequence[str], truth: Flags, guesses: Flags) -> list[ClassScore]:
    """Worst first. A class that is neither there nor predicted is left out."""
    counts = zip(names, *(flags.sum(0).tolist() for flags in (truth & guesses, truth, guesses)), strict=True)
    scores = [
        ClassScore(
            2 * hit / (has + said), name, hit / said if said else None, hit / has if has else None, has
        )
        for name, hit, has, said in counts
        if has + said
    ]
    return sorted(scores, key=lambda score: score.f1)
