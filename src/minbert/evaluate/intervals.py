"""A score's 95% interval. It allows for copies of a text, and rows of one group, being alike.

It leaves out the luck of training, which another seed shows.
"""

import numpy as np

from minbert.data.examples import Examples
from minbert.data.groups import groups_of
from minbert.data.near_copies import Numbers
from minbert.tasks.f1 import Flags
from minbert.tasks.kind import Kind, Outputs, Scorer
from minbert.tasks.multilabel import Multilabel
from minbert.tasks.resampling import design_effect, resampled

RESAMPLES, FEWEST_RESAMPLES = 1000, 200
RESAMPLED_ROWS = 2_000_000  # in all, which bounds the time
PRIOR_HITS = 0.25  # of each class. With twice as many mistakes, that is an F1 of a half.
# The final model learns a quarter more rows than a fold's, and errors fall about as rows ** -0.2.
ERRORS_SAVED = 0.045


def interval(kind: Kind, outputs: Outputs, rows: Examples, out_of_fold: bool = False) -> tuple[float, float]:
    """With `out_of_fold` it is for the final model, which may be a little better than those that answered."""
    low, high = _of_these_answers(kind, outputs, rows)
    return low, high + out_of_fold * ERRORS_SAVED * (1 - high)


def _of_these_answers(kind: Kind, outputs: Outputs, rows: Examples) -> tuple[float, float]:
    (groups,) = groups_of([rows])
    scorer = kind.scorer(outputs, rows.labels)
    if kind.metric == "accuracy":
        return _of_accuracy(scorer, groups)
    count = int(np.clip(RESAMPLED_ROWS // len(rows), FEWEST_RESAMPLES, RESAMPLES))
    scorers = [scorer]
    if isinstance(kind, Multilabel):
        truth, guesses = kind.without_parents(outputs, rows.labels)
        scorers.append(_smoothed_macro_f1(truth, guesses, groups))
    ends = [np.quantile(resampled(each, len(rows), count, groups)[1:], [0.025, 0.975]) for each in scorers]
    return float(np.min(ends)), float(np.max(ends))


def _smoothed_macro_f1(truth: Flags, guesses: Flags, groups: Numbers) -> Scorer:
    """Resampling finds no hit in a rare class that happened to have none, so each gets a few at random."""
    occurs = (truth | guesses).any(0)
    hits, mistakes = (truth & guesses)[:, occurs], (truth != guesses)[:, occurs]
    chance, rows_a_group = np.random.default_rng(0), len(groups) / len(np.unique(groups))

    def score(rows: Numbers) -> float:
        added = rows_a_group * chance.gamma([[PRIOR_HITS], [2 * PRIOR_HITS]], size=(2, hits.shape[1]))
        right, wrong = 2 * (hits[rows].sum(0) + added[0]), mistakes[rows].sum(0) + added[1]
        return float((right / (right + wrong)).mean()) if occurs.any() else 0.0

    return score


def _of_accuracy(scorer: Scorer, groups: Numbers) -> tuple[float, float]:
    """Wilson's, for as many rows as the groups are worth. Resampling only right rows claims certainty."""
    from scipy.special import ndtri, stdtrit  # slow to import

    right = np.array([scorer(row) for row in np.arange(len(groups))[:, None]])
    rows, accuracy, count = len(right) / design_effect(right, groups), right.mean(), len(np.unique(groups))
    # With few groups, their worth is itself a rough estimate.
    errors = ndtri(0.975) if count == len(groups) else stdtrit(max(count - 1, 1), 0.975)
    middle = accuracy + errors**2 / (2 * rows)
    half = errors * np.sqrt(accuracy * (1 - accuracy) / rows + (errors / (2 * rows)) ** 2)
    low, high = (np.array([middle - half, middle + half]) / (1 + errors**2 / rows)).clip(0, 1).tolist()
    return low, high
