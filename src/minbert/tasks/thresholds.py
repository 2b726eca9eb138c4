"""How several labels a row are decided: a threshold for each class, and pairs that exclude each other.

N is rows and K classes.
"""

import numpy as np
from numpy.typing import NDArray

from minbert.tasks.f1 import Flags, f1_by_class

Floats = NDArray[np.float64]

_CANDIDATES = np.arange(0.02, 0.9, 0.02)
RARITY_POWER = 0.15  # a class with a tenth of the commonest one's rows needs 0.7 of its probability
EVEN_EVIDENCE = 60  # a class with so many rows takes half of its threshold from them
USUAL_SURPLUS, MOST_SURPLUS = 1.05, 1.12  # of labels given, against those that people gave
FEWEST_EXPECTED, MOST_SEEN = 3.0, 0.1  # rows with both by chance, and the share of them that exclusion allows


def fit_thresholds(probabilities: Floats, truth: Flags, at_least_one: bool) -> Floats:
    """From held-out rows [N, K]. The model gives about as many labels a row as people did."""
    counts = truth.sum(0)

    def scaled(thresholds: Floats, surplus: float) -> float:
        """The factor by which they give so many labels."""
        ratios = probabilities / thresholds
        if at_least_one:
            ratios[np.arange(len(ratios)), ratios.argmax(1)] = np.inf
        ranked = np.sort(ratios, axis=None)[::-1]
        last = max(round(surplus * counts.sum()), int(np.isinf(ranked).sum()) + 1)
        return float(ranked[last - 1 :][:2].mean()) if last < len(ranked) else 0.0

    shared = ((counts + 1) / (counts.max() + 1)) ** RARITY_POWER
    shared = shared * scaled(shared, USUAL_SURPLUS)
    scores = np.array([f1_by_class(truth, probabilities >= threshold) for threshold in _CANDIDATES]).T
    # The middle of the thresholds that come close to the best is steadier than the best itself.
    is_near_best = scores >= 0.98 * scores.max(1, keepdims=True)
    best = is_near_best @ _CANDIDATES / is_near_best.sum(1)
    evidence = counts / (counts + EVEN_EVIDENCE)
    thresholds = (evidence * best + (1 - evidence) * shared).clip(_CANDIDATES[0])
    return (thresholds * max(scaled(thresholds, MOST_SURPLUS), 1)).clip(max=_CANDIDATES[-1]).round(4)


def exclusions_in(truth: Flags, is_known: Flags) -> list[tuple[int, int]]:
    """The pairs of classes that people all but never gave to one row, though chance would have."""
    has, known = truth.astype(np.float32), is_known.astype(np.float32)
    where_judged = has.T @ known
    expected = where_judged * where_judged.T / (known.T @ known).clip(min=1)
    excludes = (expected >= FEWEST_EXPECTED) & (has.T @ has <= MOST_SEEN * expected)
    return [(one, other) for one, other in np.argwhere(np.triu(excludes, 1)).tolist()]
