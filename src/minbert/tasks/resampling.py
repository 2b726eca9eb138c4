"""How much a score owes to the luck of which rows it was measured on."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from minbert.tasks.kind import Scorer

Floats = NDArray[np.float64]
QUICK_RESAMPLES = 200  # enough for a standard error


def resampled(
    scorer: Scorer, rows: int, count: int = QUICK_RESAMPLES, groups: NDArray[np.int64] | None = None
) -> Floats:
    """The score, and then that of each resample. The rows of a group are drawn together.

    The same rows and groups get the same resamples, so two models' scores pair up.
    """
    chance, every = np.random.default_rng(0), np.arange(rows)
    different, places = np.unique(every if groups is None else groups, return_inverse=True)
    size = len(different)
    draws = (np.bincount(chance.integers(size, size=size), minlength=size) for _ in range(count))
    return np.array([scorer(every), *(scorer(np.repeat(every, times[places])) for times in draws)])


def design_effect(values: Floats, groups: NDArray[np.int64], weights: Floats | None = None) -> float:
    """How many rows it takes to tell as much about the mean of `values` as one independent row would.

    It is 1 where the rows of a group go their own ways, and the size of a group where they always agree.
    `weights` says for how many rows each one counts.
    """
    weights = np.ones(len(values)) if weights is None else weights
    places = np.unique(groups, return_inverse=True)[1]
    deviations = values - np.average(values, weights=weights)
    if not (apart := weights @ np.square(deviations)) > 1e-9:  # no sign of how alike they are: take the worst
        return max(float(np.square(np.bincount(places, weights)).sum() / weights.sum()), 1.0)
    return max(float(np.square(np.bincount(places, weights * deviations)).sum() / apart), 1.0)


class Gain(NamedTuple):
    value: float
    error: float  # the standard error

    @classmethod
    def between(cls, before: Floats, after: Floats) -> "Gain":
        """Of two results of `resampled` on the same rows."""
        return cls(float(after[0] - before[0]), float((after - before)[1:].std()))

    def is_clear_loss(self, rows: int, allowed: float = 0.0) -> bool:
        """One row is forgiven, since the error of a count of a few rows is itself too small."""
        return -self.value - 1 / rows > allowed + 2 * self.error
