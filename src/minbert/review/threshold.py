"""Which answers a person should see: fitting a task's threshold, applying it, and saying what it does."""

from collections.abc import Iterable, Mapping

import numpy as np
from numpy.typing import NDArray

from minbert.data.examples import Examples
from minbert.review.novelty import NOVEL, Drift
from minbert.review.precision import RISK, fewest_rows, lowest_safe_confidence
from minbert.runtime.console import counted, say, warn
from minbert.store.model import ModelSpec
from minbert.store.review import Review, Threshold
from minbert.tasks.classes import Classes
from minbert.tasks.detail import Answer
from minbert.tasks.kind import Kind, Outputs

FIELDS = ("review", "review_reason", "novelty")
UNLIKE, DOUBTFUL, UNSUPPORTED = "unlike the training rows", "low confidence", "target not supported"
NO_TEXT = "no text"
REASONS = UNLIKE, DOUBTFUL, UNSUPPORTED, NO_TEXT


def marks(review: Review, confidence: float | None, novelty: float) -> Answer:
    """The fields that an answer gains. A row without a text has no confidence."""
    novelty = round(novelty, 6)
    if confidence is None:
        reason = NO_TEXT
    elif review.centres and novelty > NOVEL:
        reason = UNLIKE
    elif review.threshold is None:
        reason = UNSUPPORTED
    elif confidence < review.threshold.confidence:
        reason = DOUBTFUL
    else:
        reason = ""
    return dict(zip(FIELDS, (bool(reason), reason, novelty), strict=True))


def judged(kind: Kind, outputs: Outputs, rows: Examples) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """Each answer's confidence, and whether it is right. A set of labels is right only as a whole."""
    assert isinstance(kind, Classes)
    truth, guesses = kind.indicators(outputs, rows.labels)
    confidences = np.array([answer["confidence"] for answer in kind.predictions(outputs)])
    return confidences, np.all(truth == guesses, axis=1)


def with_threshold(
    review: Review, kind: Kind, outputs: Outputs, rows: Examples, is_trained: NDArray[np.bool_]
) -> Review:
    """Rows that the model trained on are no evidence, and neither are the repeats of a row."""
    firsts = np.unique(rows.keys, return_index=True)[1]
    fair = firsts[~is_trained[firsts]]
    confidences, right = judged(kind, outputs, rows)
    confidences, right = confidences[fair], right[fair]
    least, threshold = lowest_safe_confidence(confidences, right, review.target_precision), None
    if least is not None:
        kept = confidences >= least
        threshold = Threshold(
            confidence=least, answered=round(kept.mean(), 4), precision=round(right[kept].mean(), 4)
        )
    return review.model_copy(update={"rows": len(fair), "threshold": threshold})


def described(review: Review) -> str:
    target, found = f"{100 * review.target_precision:g}%", review.threshold
    if found:
        return (
            f"For a precision of {target}, answers with a confidence from {found.confidence:.3f} pass "
            f"without review: {found.answered:.0%} of {review.rows:,} held-out rows, and "
            f"{found.precision:.1%} of those were right. Texts unlike the training rows go to review too."
        )
    needed = fewest_rows(review.target_precision)
    if not review.rows:
        why = "There are no held-out labelled rows to measure it on. Label some rows."
    elif review.rows < needed:
        why = (
            f"Showing it takes at least {needed:,} held-out rows, all right, and there are "
            f"{counted(review.rows, 'different one')}. Label more rows, or lower target_precision."
        )
    else:
        why = (
            f"Of {review.rows:,} held-out rows, even the most confident were not right often enough to be "
            f"{1 - RISK:.0%} sure of it. Label more rows, check the labels, or lower target_precision."
        )
    return f"The data cannot support a precision of {target}, so every answer is marked for review. {why}"


def say_reviews(reviews: Mapping[str, Review]) -> None:
    for name, review in reviews.items():
        tell = say if review.threshold else warn
        tell(f"{name}: {described(review)}")


def drifts(spec: ModelSpec, tasks: Iterable[str], latest: int | None = None) -> dict[str, Drift]:
    """One for each of these tasks that knows what its training rows were like."""
    reviews = spec.reviews
    return {name: Drift(name, latest) for name in tasks if name in reviews and reviews[name].centres}
