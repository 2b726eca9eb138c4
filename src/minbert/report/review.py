"""What a report says about a task's target precision."""

import numpy as np

from minbert.data.examples import Examples
from minbert.predict.answering import answers_from
from minbert.predict.predictor import Predictor
from minbert.report.listing import Listing
from minbert.review.evidence import judged
from minbert.review.threshold import REASONS
from minbert.tasks.detail import PLAIN


def outcomes(predictor: Predictor, task: str, rows: Examples) -> Listing:
    """What `predict` does with labelled rows that the threshold was not fitted on."""
    result = predictor.run({task: rows.texts}, with_novelty=True)
    answers = answers_from(predictor, task, rows.texts, result, PLAIN)
    reasons = np.array([answer["review_reason"] for answer in answers])
    found = judged(predictor.spec.reviews[task], predictor.spec.kinds[task], result.outputs[task], rows)
    groups = {"Answered": reasons == "", **{f"Review: {reason}": reasons == reason for reason in REASONS}}
    lines = [
        (
            name,
            f"{here.sum():,}",
            f"{here.mean():.1%}",
            f"{1 - found.mistakes[here].sum() / found.claims[here].sum():.1%}",
        )
        for name, here in groups.items()
        if here.any()
    ]
    return Listing("The target precision, on these rows", ("Outcome", "Rows", "Share", "Right"), lines)
