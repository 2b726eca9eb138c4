"""The lowest confidence at which held-out answers show that a precision is kept.

Trying every threshold and keeping the best would find one that was merely lucky. So thresholds are tested in
an order that is fixed beforehand, and the search stops at the first failure, which keeps the risk of the
whole search at that of one test (fixed-sequence testing, as in Angelopoulos et al., "Learn then Test").
If the very first test fails, a second search starts at half as many rows. The two starts share the risk.
"""

import math
from collections.abc import Callable
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from minbert.tasks.resampling import Floats

RISK = 0.1  # that the search passes a threshold whose true precision is under the target
SECOND_RISK = 0.03  # the part of it that is kept for the second search
STEPS = 100  # thresholds tried, at most


class Evidence(NamedTuple):
    """Held-out answers."""

    confidences: Floats
    wrong: Floats  # 1 for a mistake
    weights: Floats  # how many independent answers each is worth


def lowest_safe_confidence(
    evidence: Evidence, target: float, on_topic: Callable[[Floats], Floats] = np.ones_like
) -> float | None:
    """None if these answers cannot show that any of them are right so often.

    `on_topic` gives, for each threshold, the share of the passing rows that the evidence stands for. All
    others count as wrong.
    """
    from scipy.special import betainc  # slow to import, and predicting does without

    thresholds, counts, mistakes, expected = _tallies(evidence, fewest_rows(target))
    if not len(thresholds):
        return None
    needed = _needed(target, on_topic(thresholds))
    # The binomial chance of so few mistakes, in a form that takes fractions of rows.
    chances = betainc((counts - mistakes).clip(min=1e-9), mistakes + 1, needed)
    # At the very top, one mistake would end the search. It starts where the confidences themselves promise
    # the clearest pass.
    first = int(np.argmax(_clearness(counts, expected, needed, target)))
    second = int(np.searchsorted(counts, counts[first] // 2))
    can_pass_second = second < first and needed[second] ** counts[second] <= SECOND_RISK
    if chances[first] <= RISK - SECOND_RISK * can_pass_second:
        start, risk = first, RISK
    elif can_pass_second:
        start, risk = second, SECOND_RISK
    else:
        return None
    passed = int(np.logical_and.accumulate(chances[start:] <= risk).sum())
    return float(thresholds[start + passed - 1]) if passed else None


def likely_threshold(
    evidence: Evidence, target: float, on_topic: Callable[[Floats], Floats]
) -> tuple[float, float]:
    """Where the search would end if the confidences were true, or else infinity, and its clearest pass."""
    thresholds, counts, _, expected = _tallies(evidence, fewest_rows(target))
    clearness = _clearness(counts, expected, _needed(target, on_topic(thresholds)), target)
    passing = thresholds[clearness > NormalDist().inv_cdf(1 - RISK)]
    return float(passing.min(initial=np.inf)), float(clearness.max(initial=-np.inf))


def _needed(target: float, on_topic: Floats) -> Floats:
    """The precision on rows like the labelled ones."""
    return target / on_topic.clip(min=target)


def _clearness(counts: Floats, expected: Floats, needed: Floats, target: float) -> Floats:
    """The standard errors between the mistakes that the confidences predict and those that are allowed."""
    return (counts * (1 - needed) - expected) / np.sqrt(counts * target * (1 - target))


def fewest_rows(target: float) -> int:
    """That can show this precision, if every one of them is right."""
    return math.ceil(math.log(RISK) / math.log(target))


def _tallies(evidence: Evidence, fewest: int) -> tuple[Floats, Floats, Floats, Floats]:
    """Falling thresholds, each with the answers that pass, their mistakes, and those that they predict."""
    order = np.argsort(-evidence.confidences, kind="stable")
    confidences, wrong, weights = (values[order] for values in evidence)
    counts, mistakes, expected = np.cumsum([weights, weights * wrong, weights * (1 - confidences)], axis=1)
    enough = np.flatnonzero(counts >= fewest - 1e-9)
    tried = enough[np.linspace(0, len(enough) - 1, min(STEPS, len(enough))).astype(int)]
    thresholds = np.unique(confidences[tried])[::-1]
    last = np.searchsorted(-confidences, -thresholds, side="right") - 1
    return thresholds, counts[last], mistakes[last], expected[last]
