"""The lowest confidence at which held-out answers show that a precision is kept.

Trying every threshold and keeping the best would find one that was merely lucky. So thresholds are tested in
an order that is fixed beforehand, and the search stops at the first failure, which keeps the risk of the
whole search at that of one test (fixed-sequence testing, as in Angelopoulos et al., "Learn then Test").
If the very first test fails, a second search starts at half as many rows. That can at most double the risk.
"""

import math

import numpy as np
from numpy.typing import NDArray

RISK = 0.1  # that a search passes a threshold whose true precision is under the target
STEPS = 100  # thresholds tried, at most


def lowest_safe_confidence(
    confidences: NDArray[np.float64], right: NDArray[np.bool_], target: float
) -> float | None:
    """None if these answers cannot show that any of them are right so often."""
    from scipy.stats import binom  # slow to import, and predicting does without

    if len(right) < fewest_rows(target):
        return None
    order = np.argsort(-confidences, kind="stable")
    ranked = confidences[order]
    thresholds = np.unique(ranked[np.linspace(fewest_rows(target) - 1, len(ranked) - 1, STEPS).astype(int)])
    thresholds = thresholds[::-1]
    counts = np.searchsorted(-ranked, -thresholds, side="right")
    mistakes = np.cumsum(~right[order])[counts - 1]
    passes = binom.cdf(mistakes, counts, 1 - target) <= RISK
    # At the very top, one mistake would end the search. It starts where the confidences themselves promise
    # the clearest pass: the most standard errors between the mistakes expected and those allowed.
    spare = counts * (1 - target) - np.cumsum(1 - ranked)[counts - 1]
    clearest = int(np.argmax(spare / np.sqrt(counts)))
    for start in (clearest, int(np.searchsorted(counts, counts[clearest] // 2))):
        if passed := int(np.logical_and.accumulate(passes[start:]).sum()):
            return float(thresholds[start + passed - 1])
    return None


def fewest_rows(target: float) -> int:
    """That can show this precision, if every one of them is right."""
    return math.ceil(math.log(RISK) / math.log(target))
