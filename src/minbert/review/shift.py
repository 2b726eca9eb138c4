"""Cut-offs that keep the target on a table with more in it than the labelled rows show.

The unlabelled rows of the training files stand for that table. Off-topic rows that would pass count as wrong,
so the others must be right more often, and a lower cut-off on novelty may be the cheaper way.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from minbert.review.novelty import ranked
from minbert.review.off_topic import bin_counts, bins_of, is_clearly_farther, off_topic_chances
from minbert.review.precision import Evidence, likely_threshold, lowest_safe_confidence
from minbert.store.review import NOVEL, Review, Shift
from minbert.tasks.kind import Outputs
from minbert.tasks.resampling import Floats

FEWEST_ROWS = 20
CUT_OFFS = (NOVEL, 0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3, 0.2)  # on novelty
WEIGHT_OF_DOUBT = 0.5  # beside distance. Off-topic texts get low confidences, but so do hard ones.


class Signals(NamedTuple):
    """Of rows that the model did not train on."""

    distances: Floats | Outputs
    confidences: Floats
    independent: float  # how many independent rows they are worth


class CutOffs(NamedTuple):
    confidence: float | None
    novelty: float
    shift: Shift


def cut_offs_under_shift(
    review: Review, evidence: Evidence, labelled: Signals, unlabelled: Signals
) -> CutOffs | None:
    """None unless the unlabelled rows are clearly farther out than the labelled ones."""
    if min(len(labelled.distances), len(unlabelled.distances)) < FEWEST_ROWS:
        return None
    novelty, target = ranked(review, unlabelled.distances), review.target_precision
    mean, novel = float(novelty.mean()), float((novelty > NOVEL).mean())
    if not is_clearly_farther(mean, novel, (unlabelled.independent, labelled.independent)):
        return None
    off_topic = _chances(_ranks(_strangeness(unlabelled, labelled), _strangeness(labelled, labelled)))

    def on_topic(most_novelty: float, thresholds: Floats) -> Floats:
        near = novelty <= most_novelty
        passing = (unlabelled.confidences >= thresholds[:, None]) & near
        usual = (
            off_topic[near].mean() if near.any() else 1
        )  # one such row keeps an empty share from being 0/0
        return 1 - (passing @ off_topic + usual) / (passing.sum(1) + 1)

    def outlook(most_novelty: float) -> tuple[float, float]:
        """It does not look at which labelled rows were right, which leaves them fresh for the test."""
        threshold, clearness = likely_threshold(evidence, target, partial(on_topic, most_novelty))
        return ((unlabelled.confidences >= threshold) & (novelty <= most_novelty)).mean(), clearness

    most_novelty = max(CUT_OFFS, key=outlook)
    least = lowest_safe_confidence(evidence, target, partial(on_topic, most_novelty))
    found = {"off_topic": off_topic.mean(), "mean_novelty": mean, "novel": novel}
    passes = (unlabelled.confidences >= (np.inf if least is None else least)) & (novelty <= most_novelty)
    if passes.any():
        found["answered"], found["slipping"] = passes.mean(), off_topic[passes].mean()
        found["slipping_by_novelty"] = _chances(novelty)[passes].mean()
    shift = Shift(rows=len(novelty), **{key: round(float(value), 4) for key, value in found.items()})
    return CutOffs(least, most_novelty, shift) if passes.any() else CutOffs(None, NOVEL, shift)


def _chances(ranks: Floats) -> Floats:
    return off_topic_chances(bin_counts(ranks))[bins_of(ranks)]


def _strangeness(rows: Signals, labelled: Signals) -> Floats:
    from scipy.special import ndtri  # slow to import, and predicting does without

    far = (rows.distances - labelled.distances.mean()) / max(labelled.distances.std(), 1e-9)
    return far - WEIGHT_OF_DOUBT * ndtri(_ranks(rows.confidences, labelled.confidences))


def _ranks(values: Floats, among: Floats) -> Floats:
    """Strictly between 0 and 1. Ties take the middle."""
    ordered = np.sort(among)
    below, up_to = (np.searchsorted(ordered, values, side) for side in ("left", "right"))
    return (below + up_to + 1) / (2 * len(among) + 2)
