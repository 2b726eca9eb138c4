"""How much of a table is like no labelled row, told from how its rows rank among held-out labelled ones.

If the table were like the labelled rows, those ranks would be even from 0 to 1. Off-topic rows crowd towards
1, but some rank as low as ordinary rows do, and those slip past any cut-off. So the ranks are fitted as a mix
of ordinary rows and of rows that lie farther out, which tells how many have slipped.
"""

from statistics import NormalDist

import numpy as np

from minbert.data.near_copies import Numbers
from minbert.store.review import NOVEL
from minbert.tasks.resampling import Floats

# In standard deviations of ordinary rows. The nearest is where classes that were left out of one table lie.
OFFSETS = (0.0, 1.25, 2.0, 3.0, 4.0)
# Of each source, the share that lies as near as the nearest. Such rows hide among ordinary ones, so the ranks
# cannot show them, but where many rows are far off topic some are close to it.
NEAR_TAIL = 0.2
EDGES = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.875, 0.925, 0.95, 0.975)  # of the bins of ranks
CLEAR = 2.5  # standard errors
ROUNDS = 200

_BELOW = [[0, *(NormalDist(mean).cdf(NormalDist().inv_cdf(edge)) for edge in EDGES), 1] for mean in OFFSETS]
_BIN_CHANCES = np.diff(_BELOW)
_BIN_CHANCES[2:] += NEAR_TAIL * (_BIN_CHANCES[1] - _BIN_CHANCES[2:])


def bins_of(ranks: Floats) -> Numbers:
    return np.searchsorted(EDGES, ranks).astype(np.int64)


def bin_counts(ranks: Floats) -> Numbers:
    return np.bincount(bins_of(ranks), minlength=len(EDGES) + 1)


def off_topic_chances(counts: Numbers) -> Floats:
    """For each bin, the chance that a row in it is off topic (by expectation-maximization)."""
    shares = np.ones(len(OFFSETS))
    for _ in range(ROUNDS):
        sources = shares[:, None] * _BIN_CHANCES
        sources /= sources.sum(0)
        shares = sources @ counts + 1e-9
    return 1 - sources[0]


def is_clearly_farther(
    mean: float, novel: float, rows: tuple[float, float], usual: tuple[float, float] = (0.5, 1 - NOVEL)
) -> bool:
    """Whether a table's mean novelty, or its share of novel rows, is over the `usual` by more than luck.

    `rows` counts the independent rows of the table, and of the one that gave the usual.
    """
    error = CLEAR * np.sqrt(sum(1 / max(count, 1) for count in rows))
    usual_mean, usual_novel = usual
    spread = np.sqrt(max(usual_novel * (1 - usual_novel), NOVEL * (1 - NOVEL)))
    return bool(mean - usual_mean > error / np.sqrt(12) or novel - usual_novel > error * spread)
