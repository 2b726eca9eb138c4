"""A score's 95% interval. It allows for copies of a text, and rows of one group, being alike.

It leaves out the luck of training, which another seed shows.
"""

import numpy as np

from minbert.data.examples import Examples
from minbert.data.groups import groups_of
from minbert.data.near_copies import Numbers
from minbert.tasks.kind import Kind, Outputs, Scorer
from minbert.tasks.resampling import design_effect, resampled

RESAMPLES, FEWEST_RESAMPLES = 1000, 200
RESAMPLED_ROWS = 2_000_000  # in all, which bounds the time


def interval(kind: Kind, outputs: Outputs, rows: Examples) -> tuple[float, float]:
    (groups,) = groups_of([rows])
    scorer = kind.scorer(outputs, rows.labels)
    if kind.metric == "accuracy":
        return _of_accuracy(scorer, groups)
    count = int(np.clip(RESAMPLED_ROWS // len(rows), FEWEST_RESAMPLES, RESAMPLES))
    low, high = np.quantile(resampled(scorer, len(rows), count, groups)[1:], [0.025, 0.975]).tolist()
    return low, high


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
