"""A task's threshold: fitting it, and marking answers by it."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from minbert.data.examples import Examples
from minbert.data.splits import fair_rows
from minbert.review.centres import Distances
from minbert.review.evidence import Judged, evidence_of, judged, label_confidences, once_each
from minbert.review.precision import lowest_safe_confidence
from minbert.review.shift import Signals, cut_offs_under_shift
from minbert.store.review import Review, Threshold
from minbert.tasks.detail import Answer
from minbert.tasks.kind import Kind, Outputs
from minbert.tasks.resampling import Floats

UNLIKE, DOUBTFUL, UNSUPPORTED = "unlike the training rows", "low confidence", "target not supported"
NO_TEXT = "no text"
REASONS = UNLIKE, DOUBTFUL, UNSUPPORTED, NO_TEXT


def empty_marks(review: Review) -> Answer:
    """The fields that an answer gains, each with a value of its type."""
    return {"review": False, "review_reason": "", "novelty": 0.0} | (
        {"review_labels": []} if review.by_label else {}
    )


def add_marks(
    review: Review, kind: Kind, outputs: Outputs, answers: Sequence[Answer], novelty: Floats
) -> None:
    by_label = label_confidences(kind, outputs, answers) if review.by_label else [[]] * len(answers)
    for answer, sure, novel in zip(answers, by_label, novelty.round(6).tolist(), strict=True):
        confidence = None if answer["prediction"] is None else min(sure, default=answer["confidence"])
        why = reason(review, confidence, novel)
        answer |= {"review": bool(why), "review_reason": why, "novelty": novel}
        if review.by_label:
            least = review.threshold.confidence if review.threshold and why in ("", DOUBTFUL) else np.inf
            given = zip(answer["prediction"] or (), sure, strict=False)
            answer["review_labels"] = [label for label, chance in given if chance < least]


def reason(review: Review, confidence: float | None, novelty: float) -> str:
    """Why a person should see a row, or "". A row without a text has no confidence."""
    if confidence is None:
        return NO_TEXT
    if review.centres and novelty > review.most_novelty:
        return UNLIKE
    if review.threshold is None:
        return UNSUPPORTED
    return DOUBTFUL if confidence < review.threshold.confidence else ""


def with_threshold(
    review: Review,
    kind: Kind,
    outputs: Outputs,
    rows: Examples,
    is_trained: NDArray[np.bool_],
    table: tuple[Distances, Signals] | None = None,
) -> Review:
    """Rows that the model trained on are no evidence, and neither are those that were chosen as hard.

    `table` has the distances of these rows, and the signals of unlabelled ones. Without it, a shift that
    the review has allowed for is allowed for again.
    """
    usable = fair_rows(rows) & ~is_trained
    if not usable.any():
        return review.model_copy(update={"rows": 0, "threshold": None})
    rows, weights = rows.take(usable), once_each(rows.take(usable))
    found = judged(review, kind, outputs[usable], rows)
    evidence = evidence_of(found, rows, weights)
    cut_offs = table and cut_offs_under_shift(
        review, evidence, _signals(found, rows, weights, table[0]), table[1]
    )
    if cut_offs:
        least = cut_offs.confidence
        review = review.model_copy(update={"most_novelty": cut_offs.novelty, "shift": cut_offs.shift})
    elif (shift := review.shift) and (earlier := review.threshold):
        least = lowest_safe_confidence(  # below the earlier threshold, no one knows how many would slip
            evidence,
            review.target_precision,
            lambda tried: np.where(tried >= earlier.confidence, 1 - shift.slipping, 0.0),
        )
    else:
        least = None if shift else lowest_safe_confidence(evidence, review.target_precision)
    threshold = None if least is None else _threshold(review, least, found, weights)
    return review.model_copy(update={"rows": round(weights.sum()), "threshold": threshold})


def _signals(found: Judged, rows: Examples, weights: Floats, by_key: Distances) -> Signals:
    keys, firsts = np.unique(rows.keys, return_index=True)
    known = firsts[np.isin(keys, list(by_key))]
    distances = np.array([by_key[key] for key in rows.keys[known].tolist()])
    return Signals(distances, found.confidences[known], min(len(known), weights.sum()))


def _threshold(review: Review, least: float, found: Judged, weights: Floats) -> Threshold:
    passing = weights * (found.confidences >= least)
    claims, mistakes, missed = (float(passing @ counts) for counts in found[1:])
    recall = (claims - mistakes) / max(claims - mistakes + missed, 1e-9)
    return Threshold(
        confidence=least,
        answered=round(passing.sum() / weights.sum(), 4),
        precision=round(1 - mistakes / claims, 4),
        recall=round(recall, 4) if review.by_label else None,
    )
