"""What a threshold is tested on: how sure each held-out answer was, and whether it was right."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from minbert.data.examples import Examples
from minbert.data.groups import copies_of, groups_of
from minbert.data.near_copies import Numbers
from minbert.review.precision import Evidence
from minbert.store.review import Review
from minbert.tasks.classes import Classes, label_key
from minbert.tasks.detail import Answer
from minbert.tasks.kind import Kind, Outputs
from minbert.tasks.resampling import Floats, design_effect


class Judged(NamedTuple):
    """For each row. A row makes one claim, or one for each of its labels. "No label" is a claim too."""

    confidences: Floats
    claims: Numbers
    mistakes: Numbers
    missed: Numbers  # labels that the row has and was not given


def label_confidences(kind: Kind, outputs: Outputs, answers: Sequence[Answer]) -> list[list[float]]:
    """The probability of each label that a row was given. With none, that its likeliest is absent."""
    assert isinstance(kind, Classes)
    return [
        [round(row.item(kind.index[label_key(label)]), 6) for label in answer["prediction"] or ()]
        or [round(1 - row.max().item(), 6)]
        for answer, row in zip(answers, kind.probabilities(outputs), strict=True)
    ]


def confidences_of(review: Review, kind: Kind, outputs: Outputs) -> Floats:
    """What the threshold is applied to. A set of labels is as sure as its least sure."""
    answers = kind.predictions(outputs)
    if review.by_label:
        return np.array([min(row) for row in label_confidences(kind, outputs, answers)])
    return np.array([answer["confidence"] for answer in answers])


def judged(review: Review, kind: Kind, outputs: Outputs, rows: Examples) -> Judged:
    assert isinstance(kind, Classes)
    truth, guesses = kind.indicators(outputs, rows.labels)
    confidences, missed = confidences_of(review, kind, outputs), (truth & ~guesses).sum(1)
    if not review.by_label:
        return Judged(
            confidences, np.ones(len(rows), np.int64), (truth != guesses).any(1).astype(int), missed
        )
    mistakes = np.where(guesses.any(1), (guesses & ~truth).sum(1), truth.any(1))
    return Judged(confidences, guesses.sum(1).clip(min=1), mistakes, missed)


def once_each(rows: Examples) -> Floats:
    """Weights by which the copies of a text add up to one row."""
    _, places, sizes = np.unique(copies_of(rows.texts, rows.keys), return_inverse=True, return_counts=True)
    return 1 / sizes[places]


def evidence_of(found: Judged, rows: Examples, weights: Floats) -> Evidence:
    """One entry for each claim. Those of one row, or of one group, count for less if they fail together."""
    owners = np.repeat(np.arange(len(rows)), found.claims)
    wrong = (np.arange(len(owners)) - np.searchsorted(owners, owners) < found.mistakes[owners]).astype(float)
    alike = design_effect(wrong, groups_of([rows])[0][owners], weights[owners])
    return Evidence(found.confidences[owners], wrong, weights[owners] / alike)
